/** Reads the packaged CloudFormation template, with its intrinsic functions worked out for the lab's account. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The name in `examples/`, so that those files apply unchanged. */
export const CLUSTER_NAME = 'shop';
export const REGION = 'us-east-1';
/** moto's fixed account. */
export const ACCOUNT = '123456789012';

// biome-ignore lint/suspicious/noExplicitAny: properties differ by resource type, and go straight to the SDK
export type Properties = Record<string, any>;

export interface Template {
  ofType(type: string): { readonly id: string; readonly name: string; readonly properties: Properties }[];
  readonly outputs: Readonly<Record<string, string>>;
  /** As it was packaged. */
  readonly source: Properties;
}

const PSEUDO_PARAMETERS: Record<string, string> = {
  'AWS::Partition': 'aws',
  'AWS::Region': REGION,
  'AWS::AccountId': ACCOUNT,
  'AWS::URLSuffix': 'amazonaws.com',
};

const ARNS: Record<string, (name: string) => string> = {
  'AWS::SQS::Queue': (name) => `arn:aws:sqs:${REGION}:${ACCOUNT}:${name}`,
  'AWS::S3::Bucket': (name) => `arn:aws:s3:::${name}`,
  'AWS::IAM::Role': (name) => `arn:aws:iam::${ACCOUNT}:role/${name}`,
  'AWS::Events::EventBus': (name) => `arn:aws:events:${REGION}:${ACCOUNT}:event-bus/${name}`,
  'AWS::Lambda::Function': (name) => `arn:aws:lambda:${REGION}:${ACCOUNT}:function:${name}`,
};

/** `endpoint` is where the functions reach AWS, and so the host in each queue's URL. */
export function readTemplate(folder: string, endpoint: string): Template {
  return resolveTemplate(
    JSON.parse(readFileSync(join(folder, 'cloudformation-template-update-stack.json'), 'utf8')),
    endpoint,
  );
}

export function resolveTemplate(template: Properties, endpoint: string): Template {
  const resources: Record<string, { Type: string; Properties: Properties }> = template.Resources;

  const nameOf = (id: string): string =>
    resources[id]?.Properties?.FunctionName ?? resources[id]?.Properties?.Name ?? id.toLowerCase();
  const refOf = (id: string) =>
    PSEUDO_PARAMETERS[id] ??
    (resources[id]?.Type === 'AWS::SQS::Queue' ? `${endpoint}/${ACCOUNT}/${nameOf(id)}` : nameOf(id));
  const arnOf = (id: string) => {
    const arn = ARNS[resources[id]?.Type ?? ''];
    if (!arn) throw new Error(`the lab cannot work out the ARN of ${id}; add its type to test/lab/aws/template.ts`);
    return arn(nameOf(id));
  };
  const resolve = (value: unknown) =>
    JSON.parse(JSON.stringify(value), (_key, inner) => {
      if (inner?.Ref) return refOf(inner.Ref);
      if (inner?.['Fn::Sub'])
        return inner['Fn::Sub'].replace(/\$\{(\w+)\.Arn\}/g, (_: string, id: string) => arnOf(id));
      if (inner?.['Fn::GetAtt']) return arnOf(inner['Fn::GetAtt'][0]);
      return inner?.['Fn::Join'] ? inner['Fn::Join'][1].join(inner['Fn::Join'][0]) : inner;
    });

  return {
    source: template,
    ofType: (type) =>
      Object.entries(resources)
        .filter(([, { Type }]) => Type === type)
        .map(([id, { Properties }]) => ({ id, name: nameOf(id), properties: resolve(Properties ?? {}) })),
    outputs: Object.fromEntries(
      Object.entries<Properties>(template.Outputs).map(([name, { Value }]) => [name, resolve(Value)]),
    ),
  };
}
