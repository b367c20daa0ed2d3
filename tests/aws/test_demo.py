from tests.aws import demo


def test_the_demo_shows_the_planted_incident_on_the_topic(capsys):
    demo.main(nights=2)
    notices = capsys.readouterr().out.partition("SNS topic")[2]
    assert "orders per day" in notices and "has a customer" in notices and "enough orders" not in notices
