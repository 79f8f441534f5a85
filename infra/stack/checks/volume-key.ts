/** Whether the functions may use the account's default EBS key. If not, EC2 ends each instance as it starts. */

import { EC2Client, GetEbsDefaultKmsKeyIdCommand } from '@aws-sdk/client-ec2';
import { DescribeKeyCommand, GetKeyPolicyCommand, KMSClient } from '@aws-sdk/client-kms';
import type { Parameters } from '../parameters.ts';
import { type ClientConfig, type Obstacle, unchecked } from './obstacle.ts';
import { type Grant, grantsOf, matchesWildcards } from './policies.ts';

const SUBJECT = 'the default EBS key';
const NEEDED = ['kms:CreateGrant', 'kms:GenerateDataKeyWithoutPlaintext'];

/** A class's default volumes are encrypted, so the key matters even where encryption by default is off. */
export async function checkVolumeKey(aws: ClientConfig, parameters: Parameters): Promise<Obstacle[]> {
  let KeyId: string | undefined;
  try {
    ({ KmsKeyId: KeyId } = await new EC2Client(aws).send(new GetEbsDefaultKmsKeyIdCommand({})));
    return !KeyId || KeyId.endsWith('alias/aws/ebs') ? [] : await checkKey(aws, KeyId, parameters);
  } catch (error) {
    if (!KeyId) return unchecked(SUBJECT, 'ec2:GetEbsDefaultKmsKeyId', error);
    if (parameters.volumeKeys.includes(KeyId)) return [];
    const fix = `unless its policy admits the whole account through EC2, ${naming(KeyId, parameters)}`;
    return unchecked(`${SUBJECT} ${KeyId}`, '', error).map((obstacle) => ({ ...obstacle, fix }));
  }
}

async function checkKey(aws: ClientConfig, KeyId: string, parameters: Parameters): Promise<Obstacle[]> {
  const kms = new KMSClient(aws);
  const { KeyMetadata: key } = await kms.send(new DescribeKeyCommand({ KeyId }));
  if (!key?.Arn || key.KeyManager === 'AWS') return [];
  const subject = `${SUBJECT} ${key.Arn}`;
  if (key.KeyState !== 'Enabled') {
    const fix = `enable it, or choose another with: aws ec2 modify-ebs-default-kms-key-id --region ${aws.region} --kms-key-id KEY`;
    return [{ problem: `${subject} is ${key.KeyState}, so instances would end as they start`, fix }];
  }
  const { Policy = '{}' } = await kms.send(new GetKeyPolicyCommand({ KeyId: key.Arn, PolicyName: 'default' }));
  const admits = (isFor: (principal: string, grant: Grant) => boolean) =>
    NEEDED.every((action) =>
      grantsOf(Policy, action).some(
        (grant) => appliesToEc2(grant, aws.region) && principalsOf(grant).some((principal) => isFor(principal, grant)),
      ),
    );
  // CloudFormation names the role after the stack and its logical ID, and adds a suffix.
  const role = `arn:${key.Arn.split(':')[1]}:iam::${key.AWSAccountId}:role/${parameters.stackName}-LifecycleRole-`;
  const isOurs = (arn: string) => arn.startsWith(role) || matchesWildcards(arn, role);
  const admitsRole = admits((principal, grant) =>
    principal === '*' ? (conditionOn(grant, 'aws:PrincipalArn')?.some(isOurs) ?? true) : isOurs(principal),
  );
  if (admitsRole) return [];
  if (admits((principal) => principal === key.AWSAccountId || principal.endsWith(`:${key.AWSAccountId}:root`))) {
    const problem = `tenon may not use ${subject}, so instances would end as they start`;
    return parameters.volumeKeys.includes(key.Arn) ? [] : [{ problem, fix: naming(key.Arn, parameters) }];
  }
  return [
    {
      problem: `the policy of ${subject} admits neither tenon's roles nor the account's IAM policies`,
      fix: `let the account use it where kms:ViaService is ec2.${aws.region}.amazonaws.com, as the policy of alias/aws/ebs does`,
    },
  ];
}

function naming(key: string, { volumeKeys }: Parameters): string {
  return `deploy with --param volumeKeys=${[...volumeKeys, key].join(',')}`;
}

function principalsOf({ Principal }: Grant): string[] {
  return [typeof Principal === 'string' ? Principal : (Principal?.AWS ?? [])].flat();
}

function appliesToEc2(grant: Grant, region: string): boolean {
  const services = conditionOn(grant, 'kms:ViaService');
  return services?.some((pattern) => matchesWildcards(pattern, `ec2.${region}.amazonaws.com`)) ?? true;
}

/** The values that the statement limits a context key to, if it does. */
function conditionOn({ Condition = {} }: Grant, key: string): string[] | undefined {
  const values = Object.entries(Condition)
    .filter(([operator]) => /(String|Arn)(Equals|Like)/.test(operator))
    .flatMap(([, tests]) => Object.entries(tests))
    .flatMap(([name, value]) => (name.toLowerCase() === key.toLowerCase() ? [value].flat().map(String) : []));
  return values.length > 0 ? values : undefined;
}
