import { readdirSync, readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';

const FILES = readdirSync('test', { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.test.ts'))
  .map((file) => `test/${file.replaceAll('\\', '/')}`);
/** A file that replaces a module, an AWS client or a variable, itself or by one of these helpers, needs its own process. */
const MOCKS = /vi\.mock\(|vi\.stub|mockClient|healthyAccount|deployedAs|\/shell\.ts/;
/** Such a file takes hours of simulated time, so `npm test` leaves it to `npm run test:long`. */
const LONG = /@module-tag long/;

/** Loading and warming up the controller takes longer than most files' tests, so those that can share a process do. */
function project(name: string, isLong: boolean, isolate: boolean) {
  const include = FILES.filter((file) => {
    const text = readFileSync(file, 'utf8');
    return LONG.test(text) === isLong && MOCKS.test(text) === isolate;
  });
  return { extends: true, test: { name, include, isolate } } as const;
}

export default defineConfig({
  test: {
    // Generous on purpose: no test asserts on speed, and a busy machine must not fail one.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    tags: [{ name: 'long' }],
    // The main process has little to do, so every core runs tests.
    maxWorkers: '100%',
    // A simulated run makes much short-lived garbage.
    execArgv: ['--max-semi-space-size=64'],
    env: {
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_REGION: 'us-east-1',
      AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    projects: [
      project('quick', false, false),
      project('quick-mocking', false, true),
      project('long', true, false),
      project('long-mocking', true, true),
    ],
  },
});
