"""Whether a role allows a call. moto's own enforcement is not usable."""

from fnmatch import fnmatchcase

from tests.aws.limits import writes

ACCOUNT = "us-east-1:123456789012"
ACTIONS = {"SendMessageBatch": "SendMessage", "ListObjectsV2": "ListBucket", "HeadObject": "GetObject"}


def listed(value):
    return value if isinstance(value, list) else [value]


class Role:
    def __init__(self, policies):
        self.statements = [it for policy in policies for it in policy["Statement"] if it and "Effect" in it]

    def allows(self, action, resource, partition=None):
        return any(
            action in listed(statement["Action"])
            and any(fnmatchcase(resource, pattern) for pattern in listed(statement["Resource"]))
            and any(fnmatchcase(partition or "", pattern) for pattern in _partitions(statement))
            for statement in self.statements
        )

    def denies(self, service, operation, given):
        return [need for need in _needs(service, operation, given) if not self.allows(*need)]


def _partitions(statement):
    return statement.get("Condition", {}).get("ForAllValues:StringLike", {}).get("dynamodb:LeadingKeys", ["*"])


def _needs(service, operation, given):
    """Each action, resource and partition key that AWS would ask IAM about."""
    action = f"{service}:{ACTIONS.get(operation, operation)}"
    if service == "dynamodb":
        keys = writes(operation, given) or [(given["TableName"], given.get("Key"))]
        # Each part of a transaction is authorized as the call that it stands for.
        parts = [f"dynamodb:{next(iter(part))}Item" for part in given.get("TransactItems", ())] or [action] * len(keys)
        return [
            (
                part,
                f"arn:aws:dynamodb:{ACCOUNT}:table/{table}",
                (key["pk"] if key else given["ExpressionAttributeValues"][":pk"])["S"],
            )
            for part, (table, key) in zip(parts, keys, strict=True)
        ]
    resource = {
        "sqs": lambda: f"arn:aws:sqs:{ACCOUNT}:{given['QueueUrl'].rpartition('/')[2]}",
        "cloudformation": lambda: f"arn:aws:cloudformation:{ACCOUNT}:stack/{given['StackName']}/id",
        "sts": lambda: "*",
        "sns": lambda: given["TopicArn"],
        "secretsmanager": lambda: f"arn:aws:secretsmanager:{ACCOUNT}:secret:{given['SecretId']}-AbCdEf",
        "s3": lambda: f"arn:aws:s3:::{given['Bucket']}" + (f"/{given['Key']}" if "Key" in given else ""),
    }
    return [(action, resource[service]())]
