"""The names of a stack's resources: from its outputs on a laptop, and from the environment in its own functions."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic.alias_generators import to_snake

from rowbell.aws.clients import client, explained
from rowbell.errors import UsageError
from rowbell.stages.queued.letters import Queue

PREFIX = "ROWBELL_"


@dataclass(frozen=True)
class Resources:
    names: Mapping[str, str]  # such as history_table, events_queue and notice_topic
    parameters: Mapping[str, str] = field(default_factory=dict)  # of the template

    @classmethod
    def of_stack(cls, name: str) -> "Resources":
        cloudformation = client("cloudformation")
        with explained(f"The stack '{name}' cannot be found in {cloudformation.meta.region_name}"):
            (stack,) = cloudformation.describe_stacks(StackName=name)["Stacks"]
        names = {to_snake(output["OutputKey"]): output["OutputValue"] for output in stack.get("Outputs", ())}
        if "history_table" not in names:
            raise UsageError(f"The stack '{name}' is not a deployed Rowbell. Its status is {stack['StackStatus']}.")
        parameters = {given["ParameterKey"]: given["ParameterValue"] for given in stack.get("Parameters", ())}
        return cls(names | {"stack": stack["StackName"]}, parameters)

    @classmethod
    def of_function(cls) -> "Resources":
        return cls(
            {key.removeprefix(PREFIX).lower(): text for key, text in os.environ.items() if key.startswith(PREFIX)}
        )

    def url(self, queue: Queue) -> str:
        return self.names[f"{queue}_queue"]
