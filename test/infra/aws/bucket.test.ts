import { gunzipSync } from 'node:zlib';
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { mockClient } from 'aws-sdk-client-mock';
import { expect, test } from 'vitest';
import { s3Bucket } from '../../../infra/aws/bucket.ts';

const s3 = mockClient(S3Client);
const bucket = s3Bucket(new S3Client({}), 'the-bucket');

test('objects are stored gzipped, and read back', async () => {
  s3.resolves({});
  await bucket.put('key', ['a', 'é']);
  const { Body } = s3.call(0).args[0].input;
  expect(gunzipSync(Body).toString()).toBe('aé');
  s3.on(GetObjectCommand, { Bucket: 'the-bucket', Key: 'key' }).resolves({
    Body: { transformToByteArray: async () => Body },
  });
  expect(await bucket.get('key')).toBe('aé');
});

test.each(['AccessDenied', 'NoSuchBucket'])('%s is not a missing key', async (name) => {
  s3.reset().rejects(Object.assign(new Error('no'), { name }));
  await expect(bucket.get('key')).rejects.toMatchObject({ code: name });
});
