/** What must not happen in any scenario. */

import { GetQueueAttributesCommand } from '@aws-sdk/client-sqs';
import type { Lab } from './lab.ts';
import { unexpectedWarnings } from './warnings.ts';

export async function faultsOf(lab: Lab, expectedWarnings: readonly RegExp[] = []): Promise<string[]> {
  const { gateway, runtime, kubelets, cluster, supervisor } = lab.parts;
  const forbidden = cluster
    .requests()
    .filter(({ responseStatus }) => responseStatus?.code === 403)
    .map(({ user, verb, requestURI }) => `Kubernetes forbade ${user.username} to ${verb} ${requestURI.split('?')[0]}`);
  return [
    ...new Set([
      ...gateway.denials,
      ...forbidden,
      ...runtime.failures,
      ...kubelets.failures,
      ...unexpectedWarnings(supervisor.folder, expectedWarnings),
      ...(await deadLetters(lab)),
    ]),
  ];
}

async function deadLetters({ aws, parts }: Lab): Promise<string[]> {
  const faults: string[] = [];
  for (const [name, QueueUrl] of Object.entries(parts.template.outputs)) {
    if (!name.includes('DeadLetter')) continue;
    const { Attributes } = await aws.sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
    const count = Attributes?.ApproximateNumberOfMessages;
    if (count !== '0') faults.push(`${count} messages at ${name}`);
  }
  return faults;
}
