import { readdirSync, readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';

const FILES = readdirSync('test', { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.test.ts'))
  .map((file) => `test/${file.replaceAll('\\', '/')}`);
/** A file that replaces a module, an AWS client or a variable, itself or by one of these helpers, needs its own process. */
const MOCKS = /vi\.mock\(|vi\.stub|mockClient|healthyAccount|deployedAs|\/shell\.ts/;
const MOCKING = FILES.filter((file) => MOCKS.test(readFileSync(file, 'utf8')));

export default defineConfig({
  test: {
    // Generous on purpose: no test asserts on speed, and a busy machine must not fail one.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    tags: [{ name: 'long', description: 'Takes hours of simulated time. `npm run test:long` runs these.' }],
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
      // Loading and warming up the controller takes longer than most files' tests, so these files share processes.
      { extends: true, test: { name: 'shared', include: ['test/**/*.test.ts'], exclude: MOCKING, isolate: false } },
      { extends: true, test: { name: 'mocking', include: MOCKING } },
    ],
  },
});
