/** Answers, from the packaged template, what `tenon doctor` asks about resources that the lab does not create. */

import escapeHtml from 'escape-html';
import { stackNameOf } from '../../../infra/stack/names.ts';
import type { Answer } from './gateway.ts';
import { ACCOUNT, CLUSTER_NAME, type Template } from './template.ts';

export function doctorGaps(template: Template): Record<string, Answer> {
  const rules = template.ofType('AWS::Events::Rule');
  const members = rules.map(
    ({ id, name }) =>
      `<member><ResourceType>AWS::Events::Rule</ResourceType><LogicalResourceId>${id}</LogicalResourceId><PhysicalResourceId>${name}</PhysicalResourceId></member>`,
  );
  const body = `<ListStackResourcesResponse><ListStackResourcesResult><StackResourceSummaries>${members.join('')}</StackResourceSummaries></ListStackResourcesResult></ListStackResourcesResponse>`;
  const entries = [
    ...template.ofType('AWS::EKS::AccessEntry').map(({ properties }) => properties),
    { PrincipalArn: `arn:aws:iam::${ACCOUNT}:role/KarpenterNodeRole-${CLUSTER_NAME}`, Type: 'EC2_LINUX' },
  ].map(({ PrincipalArn, Type, KubernetesGroups }: Record<string, unknown>) => [
    `eks:GET /clusters/${CLUSTER_NAME}/access-entries/${PrincipalArn}`,
    () => ({ body: { accessEntry: { type: Type, kubernetesGroups: KubernetesGroups } } }),
  ]);
  return {
    ...Object.fromEntries(entries),
    'cloudformation:ListStackResources': ({ input }) =>
      input.StackName === stackNameOf(CLUSTER_NAME) ? { body } : undefined,
    'cloudformation:GetTemplate': ({ input }) =>
      input.StackName === stackNameOf(CLUSTER_NAME) ? { body: templateReply(template) } : undefined,
    'lambda:GetAccountSettings': () => ({ body: { AccountLimit: { UnreservedConcurrentExecutions: 1000 } } }),
    'ec2:GetEbsDefaultKmsKeyId': () => ({
      body: '<GetEbsDefaultKmsKeyIdResponse><kmsKeyId>alias/aws/ebs</kmsKeyId></GetEbsDefaultKmsKeyIdResponse>',
    }),
    // The lab fires the scheduled rules itself, and moto has the others.
    'events:DescribeRule': ({ input }) =>
      rules.some(({ name, properties }) => name === input.Name && properties.ScheduleExpression)
        ? { body: { State: 'ENABLED' } }
        : undefined,
  };
}

function templateReply({ source }: Template): string {
  const body = `<TemplateBody>${escapeHtml(JSON.stringify(source))}</TemplateBody>`;
  return `<GetTemplateResponse><GetTemplateResult>${body}</GetTemplateResult></GetTemplateResponse>`;
}
