import { once } from 'node:events';
import { createServer } from 'node:http';
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { clientTimeouts, within } from '../../../infra/aws/deadline.ts';

async function downloadFrom(handle, clientOptions = {}) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const client = new S3Client({
    endpoint: `http://127.0.0.1:${server.address().port}`,
    forcePathStyle: true,
    ...clientOptions,
  });
  return async (options) =>
    (await client.send(new GetObjectCommand({ Bucket: 'bucket', Key: 'key' }), options)).Body.transformToString();
}

test.each([
  ['never replies', () => {}],
  ['stalls in the body', (_, response) => response.writeHead(200, { 'content-length': 100 }).write('part')],
])('a call ends when the server %s', async (_, handle) => {
  await expect(within(300, await downloadFrom(handle))).rejects.toMatchObject({ code: 'TimeoutError' });
});

test('a silent connection is given up and the request sent again', async () => {
  let requests = 0;
  const download = await downloadFrom((_, response) => ++requests > 1 && response.end('whole'), clientTimeouts(1000));
  expect(await within(60_000, download)).toBe('whole');
});

test('an idle connection is closed before the server would drop it', async () => {
  let closed: Promise<unknown>;
  const download = await downloadFrom(function (request, response) {
    this.keepAliveTimeout = 0;
    closed = once(request.socket, 'end');
    response.writeHead(200, { connection: 'keep-alive', 'keep-alive': 'timeout=2' }).end('whole');
  }, clientTimeouts(10_000));
  expect(await within(60_000, download)).toBe('whole');
  await expect(closed).resolves.toEqual([]);
});
