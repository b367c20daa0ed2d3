Transform: AWS::Serverless-2016-10-31
Description: A pipeline that goes on only if a deployed Rowbell passes its table

Parameters:
  Stack: {Type: String, Description: The name of the Rowbell stack}
  Layer: {Type: String, Description: The ARN of that stack's layer}
  HistoryTable: {Type: String, Description: Its output of this name}
  EventsQueueArn: {Type: String, Description: The ARN of its EventsQueue}

Resources:
  Gate:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: .
      Handler: gate.handler
      Runtime: python3.13
      Layers: [!Ref Layer]
      MemorySize: 512
      Timeout: 900
      Environment: {Variables: {STACK: !Ref Stack}}
      Policies:
        - Statement:
            - Effect: Allow
              Action: [cloudformation:DescribeStacks]
              Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${Stack}/*
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem]
              Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${HistoryTable}
            - Effect: Allow
              Action: [sqs:SendMessage]
              Resource: !Ref EventsQueueArn

  Pipeline:
    Type: AWS::Serverless::StateMachine
    Properties:
      Policies: [{LambdaInvokePolicy: {FunctionName: !Ref Gate}}]
      DefinitionSubstitutions: {Gate: !GetAtt Gate.Arn}
      Definition:
        StartAt: Load
        States:
          Load: {Type: Pass, Next: Gate}
          Gate:
            Type: Task
            Resource: ${Gate}
            # A retry keeps the time at which the state was entered, and so its baseline.
            Parameters: {tables: [orders], at.$: $$.State.EnteredTime}
            Retry: [{ErrorEquals: [Lambda.ServiceException, Lambda.TooManyRequestsException, AwsError]}]
            Catch: [{ErrorEquals: [ScanFailed], Next: Hold}]
            Next: Publish
          Hold: {Type: Fail, Error: ScanFailed, CausePath: $.Cause}
          Publish: {Type: Succeed}
