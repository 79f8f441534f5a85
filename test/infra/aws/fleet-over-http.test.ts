import { once } from 'node:events';
import { createServer } from 'node:http';
import { EC2Client } from '@aws-sdk/client-ec2';
import { expect, onTestFinished, test } from 'vitest';
import { clientTimeouts } from '../../../infra/aws/deadline.ts';
import { ec2Fleet } from '../../../infra/aws/fleet.ts';

async function fleetAnswering(xml: string, afterMs: number, clientTimeoutMs: number) {
  const server = createServer((_, response) => setTimeout(() => response.end(xml), afterMs)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  return ec2Fleet(new EC2Client({ endpoint, credentials, region: 'us-east-1', ...clientTimeouts(clientTimeoutMs) }));
}

test("CreateFleet is waited for beyond the client's own timeout", async () => {
  const instances = '<fleetInstanceSet><item><instanceIds><item>i-1</item></instanceIds></item></fleetInstanceSet>';
  const fleet = await fleetAnswering(`<CreateFleetResponse>${instances}</CreateFleetResponse>`, 200, 20);
  const reply = await fleet.createFleet({ clientToken: 'token', market: 'on-demand', templates: [], tags: {} });
  expect(reply).toMatchObject({ instance: { id: 'i-1' } });
});

test.each([
  ['open', undefined],
  ['capacity-reservations-only', true],
])(
  'an instance comes with its state reason, and with what the preference %s means',
  async (preference, reservationsOnly) => {
    const instance = `<stateReason><code>Client.InternalError</code><message>Client error on launch</message></stateReason>
    <capacityReservationSpecification><capacityReservationPreference>${preference}</capacityReservationPreference></capacityReservationSpecification>`;
    const listing = `<reservationSet><item><instancesSet><item>${instance}</item></instancesSet></item></reservationSet>`;
    const fleet = await fleetAnswering(`<DescribeInstancesResponse>${listing}</DescribeInstancesResponse>`, 0, 10_000);
    const stateReason = { code: 'Client.InternalError', message: 'Client error on launch' };
    expect(await fleet.describeInstance('i-1')).toMatchObject({ stateReason, reservationsOnly });
  },
);
