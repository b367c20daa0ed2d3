"""An Airflow 3 DAG that publishes a table only if its checks pass. Rowbell is installed beside Airflow."""

import os
from datetime import datetime

from airflow.sdk import dag, task
from airflow.sdk.exceptions import AirflowFailException

import rowbell


@dag(schedule="@daily", start_date=datetime(2026, 1, 1), catchup=False)
def orders():
    @task(retries=2)
    def gate(data_interval_end=None):
        # A retry has the same scan time, and so the same baseline. The state must outlive the worker.
        report = rowbell.scan(
            os.environ["ROWBELL_CONFIG"],
            state=os.environ["ROWBELL_STATE"],
            tables=["orders"],
            at=data_interval_end,
        )
        if report.exit_code == 1:  # the data is wrong, which no retry will mend
            raise AirflowFailException(str(rowbell.ScanFailed(report)))
        report.raise_unless_ok()

    @task
    def publish():
        print("Your own step goes here.")

    gate() >> publish()


orders()
