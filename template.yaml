AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Rowbell, data-quality monitoring. Checks are published with `rowbell apply`, not with this template.

# scheduler -[Scans]-> profiler -[Measurements]-> evaluator -[Verdicts]-> tracker -[Notices]-> notifier

Parameters:
  SourceSecrets:
    Type: CommaDelimitedList
    Default: ""
    Description: Names of the secrets that hold sources' passwords or URLs. A name may hold *.
  NotifySecrets:
    Type: CommaDelimitedList
    Default: ""
    Description: Names of the secrets that hold destinations' URLs and keys, and the heartbeat URL. A name may hold *.
  Buckets:
    Type: CommaDelimitedList
    Default: ""
    Description: Names of the S3 buckets that files tables and Athena tables are read from.
  AthenaWorkgroups:
    Type: CommaDelimitedList
    Default: ""
    Description: Names of the Athena workgroups to run statements in.
  GlueDatabases:
    Type: CommaDelimitedList
    Default: ""
    Description: Names of the Glue databases that Athena sources read.
  AthenaResultBuckets:
    Type: CommaDelimitedList
    Default: ""
    Description: Names of the S3 buckets that those workgroups write their results to.
  KmsKeys:
    Type: CommaDelimitedList
    Default: ""
    Description: ARNs of your own KMS keys that encrypt those secrets, buckets and topics, and the Glue catalogue.
  Topics:
    Type: CommaDelimitedList
    Default: ""
    Description: ARNs of the SNS topics that notify entries name, other than the stack's own.
  EmailIdentities:
    Type: CommaDelimitedList
    Default: ""
    Description: The verified SES domains or addresses that e-mail is sent from.
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Private subnets for the profiler, if sources are in a VPC. They need NAT, or endpoints for AWS services.
  SecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Security groups for the profiler in those subnets.
  AlarmEmail:
    Type: String
    Default: ""
    Description: Who is told when Rowbell itself is in trouble.
  OidcIssuer:
    Type: String
    Default: ""
    AllowedPattern: ^(https://.+)?$
    Description: The OpenID Connect issuer that people sign in to the pages with. Left empty, the stack makes a Cognito user pool.
  OidcClientId:
    Type: String
    Default: ""
    Description: Rowbell's client id at that issuer. Register the output SignInCallback as its redirect URI.
  OidcClientSecret:
    Type: String
    Default: ""
    AllowedPattern: ^[\w/+=.@-]*$
    Description: The name of the secret that holds that client's secret, if it has one.
  ProfilerMemory:
    Type: Number
    Default: 1024
    MinValue: 512
    MaxValue: 10240
    Description: MB for the profiler. Files tables are measured in it, so large ones need more.
  ProfilerDisk:
    Type: Number
    Default: 2048
    MinValue: 512
    MaxValue: 10240
    Description: MB of temporary space for the profiler.
  LogDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 180, 365, 731]
    Description: How many days logs are kept.

Rules:
  AnIssuerNeedsAClient:
    RuleCondition: !Not [!Equals [!Ref OidcIssuer, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref OidcClientId, ""]]
        AssertDescription: With OidcIssuer, give OidcClientId too.
  SubnetsNeedSecurityGroups:
    RuleCondition: !Not [!EachMemberEquals [!Ref SubnetIds, ""]]
    Assertions:
      - Assert: !Not [!EachMemberEquals [!Ref SecurityGroupIds, ""]]
        AssertDescription: With SubnetIds, give SecurityGroupIds too.

Conditions:
  HasSourceSecrets: !Not [!Equals [!Join ["", !Ref SourceSecrets], ""]]
  HasNotifySecrets: !Not [!Equals [!Join ["", !Ref NotifySecrets], ""]]
  HasBuckets: !Not [!Equals [!Join ["", !Ref Buckets], ""]]
  HasAthenaWorkgroups: !Not [!Equals [!Join ["", !Ref AthenaWorkgroups], ""]]
  HasGlueDatabases: !Not [!Equals [!Join ["", !Ref GlueDatabases], ""]]
  HasAthenaResultBuckets: !Not [!Equals [!Join ["", !Ref AthenaResultBuckets], ""]]
  HasKmsKeys: !Not [!Equals [!Join ["", !Ref KmsKeys], ""]]
  HasTopics: !Not [!Equals [!Join ["", !Ref Topics], ""]]
  HasEmailIdentities: !Not [!Equals [!Join ["", !Ref EmailIdentities], ""]]
  HasSubnetIds: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]
  UsesCognito: !Equals [!Ref OidcIssuer, ""]
  HasOidcClientSecret: !Not [!Equals [!Ref OidcClientSecret, ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [x86_64]
    Handler: app.handler
    Layers: [!Ref Layer]
    Environment:
      Variables:
        # The same names as the outputs, from which `--stack` learns them.
        ROWBELL_STACK: !Ref AWS::StackName
        ROWBELL_HISTORY_TABLE: !Ref History
        ROWBELL_ANOMALIES_TABLE: !Ref Anomalies
        ROWBELL_EVENTS_QUEUE: !Ref Events
        ROWBELL_SCANS_QUEUE: !Ref Scans
        ROWBELL_MEASUREMENTS_QUEUE: !Ref Measurements
        ROWBELL_VERDICTS_QUEUE: !Ref Verdicts
        ROWBELL_NOTICES_QUEUE: !Ref Notices
        ROWBELL_NOTICE_TOPIC: !Ref NoticeTopic

Resources:
  Layer:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: x86_64
      ContextPath: .
      WorkingDirectory: .
    Properties:
      Description: The rowbell package and its libraries
      ContentUri: shared
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [x86_64]
      RetentionPolicy: Delete

  # ---- Functions

  Scheduler:
    Type: AWS::Serverless::Function
    Properties:
      Description: Turns times, events and requests into scans, and sweeps up what is overdue
      CodeUri: functions/scheduler
      Role: !GetAtt SchedulerRole.Arn
      LoggingConfig: {LogGroup: !Ref SchedulerLogs}
      MemorySize: 512
      Timeout: 55
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}  # the next minute's round is the retry
      Events:
        EachMinute:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt Events.Arn
            BatchSize: 1000
            MaximumBatchingWindowInSeconds: 1
            ScalingConfig: {MaximumConcurrency: 2}
            FunctionResponseTypes: [ReportBatchItemFailures]

  SchedulerLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref LogDays}

  Profiler:
    Type: AWS::Serverless::Function
    Properties:
      Description: Measures. The only function that reaches your data
      CodeUri: functions/profiler
      Role: !GetAtt ProfilerRole.Arn
      LoggingConfig: {LogGroup: !Ref ProfilerLogs}
      MemorySize: !Ref ProfilerMemory
      Timeout: 900
      EphemeralStorage: {Size: !Ref ProfilerDisk}
      VpcConfig: !If
        - HasSubnetIds
        - {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}
        - !Ref AWS::NoValue
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt Scans.Arn
            BatchSize: 1  # a scan may take all of a Lambda's time
            FunctionResponseTypes: [ReportBatchItemFailures]

  ProfilerLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref LogDays}

  Evaluator:
    Type: AWS::Serverless::Function
    Properties:
      Description: Judges each point against its history
      CodeUri: functions/evaluator
      Role: !GetAtt EvaluatorRole.Arn
      LoggingConfig: {LogGroup: !Ref EvaluatorLogs}
      MemorySize: 1024
      Timeout: 600
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt Measurements.Arn
            BatchSize: 1  # so that a message that kills the function takes no other with it
            ScalingConfig: {MaximumConcurrency: 20}
            FunctionResponseTypes: [ReportBatchItemFailures]

  EvaluatorLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref LogDays}

  Tracker:
    Type: AWS::Serverless::Function
    Properties:
      Description: Opens and updates anomalies, from verdicts and from commands
      CodeUri: functions/tracker
      Role: !GetAtt TrackerRole.Arn
      LoggingConfig: {LogGroup: !Ref TrackerLogs}
      MemorySize: 512
      Timeout: 300
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt Verdicts.Arn
            BatchSize: 10
            ScalingConfig: {MaximumConcurrency: 5}
            FunctionResponseTypes: [ReportBatchItemFailures]

  TrackerLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref LogDays}

  Notifier:
    Type: AWS::Serverless::Function
    Properties:
      Description: Sends notices to each destination
      CodeUri: functions/notifier
      Role: !GetAtt NotifierRole.Arn
      LoggingConfig: {LogGroup: !Ref NotifierLogs}
      Environment:
        Variables: {ROWBELL_APP_URL: !Sub "https://${Gateway}.execute-api.${AWS::Region}.${AWS::URLSuffix}"}
      MemorySize: 512
      Timeout: 300
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt Notices.Arn
            BatchSize: 3  # a slow destination may take over a minute of each
            ScalingConfig: {MaximumConcurrency: 2}
            FunctionResponseTypes: [ReportBatchItemFailures]

  NotifierLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref LogDays}

  Api:
    Type: AWS::Serverless::Function
    Properties:
      Description: The pages and the JSON API
      CodeUri: functions/api
      Role: !GetAtt ApiRole.Arn
      LoggingConfig: {LogGroup: !Ref ApiLogs}
      MemorySize: 1024
      Timeout: 29
      Environment:
        Variables:
          ROWBELL_OIDC_ISSUER: !If
            - UsesCognito
            - !Sub https://cognito-idp.${AWS::Region}.${AWS::URLSuffix}/${UserPool}
            - !Ref OidcIssuer
          ROWBELL_OIDC_CLIENT_ID: !If [UsesCognito, !Ref UserPoolClient, !Ref OidcClientId]
          ROWBELL_OIDC_SECRET: !Ref OidcClientSecret

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties: {RetentionInDays: !Ref LogDays}

  # ---- The web app. It is not an AWS::Serverless::HttpApi, which would depend on the function, and so on the
  # sign-in client, which needs its address.

  Gateway:
    Type: AWS::ApiGatewayV2::Api
    Properties: {Name: !Ref AWS::StackName, ProtocolType: HTTP}

  GatewayStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Gateway
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings: {ThrottlingRateLimit: 10, ThrottlingBurstLimit: 50}  # bounds what strangers can cost

  GatewayIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Gateway
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Api.Arn
      PayloadFormatVersion: "2.0"

  GatewayPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref Api
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Gateway}/*

  ApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: ANY /api/{proxy+}
      AuthorizationType: AWS_IAM
      Target: !Sub integrations/${GatewayIntegration}

  # The function verifies an OIDC token on every request to this route. An HTTP API's authorizer cannot take its
  # place: it can refuse a browser, but not send it to sign in.
  PagesRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Gateway
      RouteKey: $default
      AuthorizationType: NONE
      Target: !Sub integrations/${GatewayIntegration}

  UserPool:
    Type: AWS::Cognito::UserPool
    Condition: UsesCognito
    Properties:
      AdminCreateUserConfig: {AllowAdminCreateUserOnly: true}
      UsernameAttributes: [email]
      UsernameConfiguration: {CaseSensitive: false}
      AutoVerifiedAttributes: [email]
      UserAttributeUpdateSettings: {AttributesRequireVerificationBeforeUpdate: [email]}
      Policies: {PasswordPolicy: {MinimumLength: 12}}

  UserPoolDomain:
    Type: AWS::Cognito::UserPoolDomain
    Condition: UsesCognito
    Properties:
      UserPoolId: !Ref UserPool
      Domain: !Sub ["rowbell-${id}", {id: !Select [2, !Split [/, !Ref AWS::StackId]]}]  # no other account may have it

  UserPoolClient:
    Type: AWS::Cognito::UserPoolClient
    Condition: UsesCognito
    Properties:
      UserPoolId: !Ref UserPool
      SupportedIdentityProviders: [COGNITO]
      AllowedOAuthFlowsUserPoolClient: true
      AllowedOAuthFlows: [code]
      AllowedOAuthScopes: [openid, email]
      CallbackURLs: [!Sub "https://${Gateway}.execute-api.${AWS::Region}.${AWS::URLSuffix}/auth/callback"]
      PreventUserExistenceErrors: ENABLED
      IdTokenValidity: 8  # the length of a session
      TokenValidityUnits: {IdToken: hours}

  # ---- Roles. Each may write only its own partitions of the tables.
  # CloudFormation cannot map over a list, so names become ARNs by being joined and split again.

  SchedulerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: scheduler
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt SchedulerLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt Events.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: [!GetAtt History.Arn, !GetAtt Anomalies.Arn]
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:BatchWriteItem]
                Resource: !GetAtt History.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["turns*", "rounds"]}
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt Scans.Arn, !GetAtt Measurements.Arn, !GetAtt Verdicts.Arn, !GetAtt Notices.Arn]
              - !If
                - HasNotifySecrets
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Split [",", !Sub ["arn:*:secretsmanager:*:*:secret:${all}-??????", {all: !Join ["-??????,arn:*:secretsmanager:*:*:secret:", !Ref NotifySecrets]}]]
                  Condition: {StringEquals: {aws:ResourceAccount: !Ref AWS::AccountId}}
                - !Ref AWS::NoValue
              - !If
                - HasKmsKeys
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref KmsKeys
                  Condition: {StringLike: {kms:ViaService: ["secretsmanager.*"]}}
                - !Ref AWS::NoValue

  ProfilerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: profiler
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ProfilerLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt Scans.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: [!GetAtt History.Arn, !GetAtt Anomalies.Arn]
                Condition:
                  ForAllValues:StringLike:
                    # With `explain: true` it judges too, and so reads the last three.
                    dynamodb:LeadingKeys: ["applied*", "turns*", "listings*", "measurements#*", "progress*", "health*", "points#*", "triage#*", "open*"]
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:BatchWriteItem]
                Resource: !GetAtt History.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["turns*", "listings*", "measurements#*"]}
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt Measurements.Arn]
              - !If
                - HasSourceSecrets
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Split [",", !Sub ["arn:*:secretsmanager:*:*:secret:${all}-??????", {all: !Join ["-??????,arn:*:secretsmanager:*:*:secret:", !Ref SourceSecrets]}]]
                  Condition: {StringEquals: {aws:ResourceAccount: !Ref AWS::AccountId}}
                - !Ref AWS::NoValue
              - !If
                - HasKmsKeys
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref KmsKeys
                  Condition: {StringLike: {kms:ViaService: ["secretsmanager.*", "s3.*", "glue.*"]}}
                - !Ref AWS::NoValue
              - !If
                - HasKmsKeys
                - Effect: Allow  # Athena writes its results as the caller
                  Action: kms:GenerateDataKey
                  Resource: !Ref KmsKeys
                  Condition: {StringLike: {kms:ViaService: ["s3.*", "glue.*"]}}
                - !Ref AWS::NoValue
              - !If
                - HasBuckets
                - Effect: Allow
                  Action: [s3:ListBucket, s3:GetBucketLocation]
                  Resource: !Split [",", !Sub ["arn:*:s3:::${all}", {all: !Join [",arn:*:s3:::", !Ref Buckets]}]]
                - !Ref AWS::NoValue
              - !If
                - HasBuckets
                - Effect: Allow
                  Action: s3:GetObject
                  Resource: !Split [",", !Sub ["arn:*:s3:::${all}/*", {all: !Join ["/*,arn:*:s3:::", !Ref Buckets]}]]
                - !Ref AWS::NoValue
              - !If
                - HasAthenaWorkgroups
                - Effect: Allow
                  Action:
                    - athena:StartQueryExecution
                    - athena:GetQueryExecution
                    - athena:GetQueryResults
                    - athena:StopQueryExecution
                    - athena:GetWorkGroup
                  Resource: !Split [",", !Sub ["arn:*:athena:*:*:workgroup/${all}", {all: !Join [",arn:*:athena:*:*:workgroup/", !Ref AthenaWorkgroups]}]]
                - !Ref AWS::NoValue
              - !If
                - HasAthenaWorkgroups
                - Effect: Allow
                  Action: athena:GetDataCatalog
                  Resource: !Sub arn:${AWS::Partition}:athena:*:${AWS::AccountId}:datacatalog/*
                - !Ref AWS::NoValue
              - !If
                - HasAthenaWorkgroups
                - Effect: Allow  # it takes no narrower resource, and gives only what Lake Formation grants this role
                  Action: lakeformation:GetDataAccess
                  Resource: "*"
                - !Ref AWS::NoValue
              - !If
                - HasGlueDatabases
                - Effect: Allow
                  Action:
                    - glue:GetDatabase
                    - glue:GetDatabases
                    - glue:GetTable
                    - glue:GetTables
                    - glue:GetPartition
                    - glue:GetPartitions
                    - glue:BatchGetPartition
                  Resource: !Split
                    - ","
                    - !Sub
                      - arn:*:glue:*:*:catalog,arn:*:glue:*:*:database/${databases},arn:*:glue:*:*:table/${tables}/*
                      - databases: !Join [",arn:*:glue:*:*:database/", !Ref GlueDatabases]
                        tables: !Join ["/*,arn:*:glue:*:*:table/", !Ref GlueDatabases]
                - !Ref AWS::NoValue
              - !If
                - HasAthenaResultBuckets
                - Effect: Allow
                  Action: [s3:ListBucket, s3:GetBucketLocation, s3:ListBucketMultipartUploads]
                  Resource: !Split [",", !Sub ["arn:*:s3:::${all}", {all: !Join [",arn:*:s3:::", !Ref AthenaResultBuckets]}]]
                - !Ref AWS::NoValue
              - !If
                - HasAthenaResultBuckets
                - Effect: Allow
                  Action: [s3:GetObject, s3:PutObject, s3:AbortMultipartUpload, s3:ListMultipartUploadParts]
                  Resource: !Split [",", !Sub ["arn:*:s3:::${all}/*", {all: !Join ["/*,arn:*:s3:::", !Ref AthenaResultBuckets]}]]
                - !Ref AWS::NoValue
              - !If
                - HasSubnetIds
                - Effect: Allow  # Lambda makes the network interfaces with this role, and these actions take no narrower resource
                  Action:
                    - ec2:CreateNetworkInterface
                    - ec2:DeleteNetworkInterface
                    - ec2:DescribeNetworkInterfaces
                    - ec2:DescribeSubnets
                    - ec2:AssignPrivateIpAddresses
                    - ec2:UnassignPrivateIpAddresses
                  Resource: "*"
                - !Ref AWS::NoValue

  EvaluatorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: evaluator
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt EvaluatorLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt Measurements.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: [!GetAtt History.Arn, !GetAtt Anomalies.Arn]
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:BatchWriteItem]
                Resource: !GetAtt History.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["points#*", "progress*", "tables*", "verdicts#*"]}
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt Verdicts.Arn]

  TrackerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: tracker
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt TrackerLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt Verdicts.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: [!GetAtt History.Arn, !GetAtt Anomalies.Arn]
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:BatchWriteItem]
                Resource: !GetAtt History.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["turns*"]}
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:BatchWriteItem]
                Resource: !GetAtt Anomalies.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt Notices.Arn]

  NotifierRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: notifier
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt NotifierLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt Notices.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: [!GetAtt History.Arn, !GetAtt Anomalies.Arn]
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:BatchWriteItem]
                Resource: !GetAtt Anomalies.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["outbox*", "routed*", "deliveries*", "failed*", "lines*", "mutes*", "held*", "open*"]
              - Effect: Allow
                Action: sns:Publish
                Resource: !Ref NoticeTopic
              - !If
                - HasTopics
                - Effect: Allow
                  Action: sns:Publish
                  Resource: !Ref Topics
                - !Ref AWS::NoValue
              - !If
                - HasEmailIdentities
                - Effect: Allow
                  Action: [ses:SendEmail, ses:SendRawEmail]
                  Resource: !Split [",", !Sub ["arn:*:ses:*:*:identity/${all}", {all: !Join [",arn:*:ses:*:*:identity/", !Ref EmailIdentities]}]]
                - !Ref AWS::NoValue
              - !If
                - HasEmailIdentities
                - Effect: Allow  # SES asks for an identity's default configuration set too
                  Action: [ses:SendEmail, ses:SendRawEmail]
                  Resource: !Sub arn:${AWS::Partition}:ses:*:${AWS::AccountId}:configuration-set/*
                - !Ref AWS::NoValue
              - !If
                - HasKmsKeys
                - Effect: Allow  # to publish to an encrypted topic
                  Action: [kms:GenerateDataKey, kms:Decrypt]
                  Resource: !Ref KmsKeys
                  Condition: {StringLike: {kms:ViaService: ["sns.*"]}}
                - !Ref AWS::NoValue
              - !If
                - HasNotifySecrets
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Split [",", !Sub ["arn:*:secretsmanager:*:*:secret:${all}-??????", {all: !Join ["-??????,arn:*:secretsmanager:*:*:secret:", !Ref NotifySecrets]}]]
                  Condition: {StringEquals: {aws:ResourceAccount: !Ref AWS::AccountId}}
                - !Ref AWS::NoValue
              - !If
                - HasKmsKeys
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref KmsKeys
                  Condition: {StringLike: {kms:ViaService: ["secretsmanager.*"]}}
                - !Ref AWS::NoValue

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt ApiLogs.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: [!GetAtt History.Arn, !GetAtt Anomalies.Arn]
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:BatchWriteItem]
                Resource: !GetAtt History.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["turns*"]}
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:BatchWriteItem]
                Resource: !GetAtt Anomalies.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["open*", "archive*", "hushes#*", "triage#*", "health*", "receipts*", "outbox*", "mutes*"]
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt Events.Arn, !GetAtt Notices.Arn]
              - !If
                - HasOidcClientSecret
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${OidcClientSecret}-??????
                - !Ref AWS::NoValue
              - !If
                - HasKmsKeys
                - Effect: Allow
                  Action: kms:Decrypt
                  Resource: !Ref KmsKeys
                  Condition: {StringLike: {kms:ViaService: ["secretsmanager.*"]}}
                - !Ref AWS::NoValue

  # ---- Tables. They outlive the stack.

  History:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: pk, AttributeType: S}, {AttributeName: sk, AttributeType: S}]
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  Anomalies:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: pk, AttributeType: S}, {AttributeName: sk, AttributeType: S}]
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  # ---- Queues. A message stays hidden for a little longer than its function may run.

  Events:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-events
      SqsManagedSseEnabled: true
      VisibilityTimeout: 90
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadEvents.Arn, maxReceiveCount: 6}

  DeadEvents:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-events-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  EventsPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Events]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow  # to the rules that `rowbell apply` makes of tables' triggers
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt Events.Arn
            Condition:
              ArnLike:
                aws:SourceArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${AWS::StackName}.*

  Scans:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-scans.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      VisibilityTimeout: 930
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadScans.Arn, maxReceiveCount: 6}

  DeadScans:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-scans-dead.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  Measurements:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-measurements
      SqsManagedSseEnabled: true
      VisibilityTimeout: 630
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadMeasurements.Arn, maxReceiveCount: 6}

  DeadMeasurements:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-measurements-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  Verdicts:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-verdicts
      SqsManagedSseEnabled: true
      VisibilityTimeout: 330
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadVerdicts.Arn, maxReceiveCount: 6}

  DeadVerdicts:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-verdicts-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  Notices:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-notices
      SqsManagedSseEnabled: true
      VisibilityTimeout: 330
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadNotices.Arn, maxReceiveCount: 6}

  DeadNotices:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-notices-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # ---- Topics and alarms

  NoticeTopic:
    Type: AWS::SNS::Topic
    Properties: {DisplayName: Rowbell}

  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties: {DisplayName: Rowbell alarms}

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  SilentSchedulerAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Rowbell's scheduler has finished no round for 15 minutes, so nothing is being scanned.
      Namespace: Rowbell
      MetricName: Rounds
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      Threshold: 1
      ComparisonOperator: LessThanThreshold
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]

  # A refused notice is tried again at least every 10 minutes, so each period sees a lasting problem.
  StuckNoticesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Notices have not been getting through for an hour. See `rowbell notify failed` and the notifier's log.
      Namespace: Rowbell
      MetricName: NoticeProblems
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 4
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DeadEventsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub Messages are waiting in ${DeadEvents.QueueName}. Mend the cause, then redrive them.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadEvents.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DeadScansAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub Messages are waiting in ${DeadScans.QueueName}. Mend the cause, then redrive them.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadScans.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DeadMeasurementsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub Messages are waiting in ${DeadMeasurements.QueueName}. Mend the cause, then redrive them.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadMeasurements.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DeadVerdictsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub Messages are waiting in ${DeadVerdicts.QueueName}. Mend the cause, then redrive them.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadVerdicts.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DeadNoticesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub Messages are waiting in ${DeadNotices.QueueName}. Mend the cause, then redrive them.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadNotices.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

Outputs:
  AppUrl: {Value: !Sub "https://${Gateway}.execute-api.${AWS::Region}.${AWS::URLSuffix}", Description: The web app}
  SignInCallback: {Value: !Sub "https://${Gateway}.execute-api.${AWS::Region}.${AWS::URLSuffix}/auth/callback"}
  UserPool: {Condition: UsesCognito, Value: !Ref UserPool, Description: Add the people who may sign in to this Cognito pool}
  ProfilerRole: {Value: !GetAtt ProfilerRole.Arn, Description: Name this in Lake Formation's grants and in the policies of other accounts' buckets}
  HistoryTable: {Value: !Ref History}
  AnomaliesTable: {Value: !Ref Anomalies}
  EventsQueue: {Value: !Ref Events}
  VerdictsQueue: {Value: !Ref Verdicts, Description: Other systems queue their commands here}
  NoticesQueue: {Value: !Ref Notices}
  NoticeTopic: {Value: !Ref NoticeTopic, Description: Every notice is published here}
  AlarmTopic: {Value: !Ref AlarmTopic, Description: Subscribe to hear when Rowbell itself is in trouble}
