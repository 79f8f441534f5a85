import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** Built before the tests run. */
export const TENON = fileURLToPath(new URL('../../dist/cli/tenon.mjs', import.meta.url));

/** Runs the command as a user would, with no kubeconfig unless `env` names one. */
export function tenon(args, { input = '', env = {}, nodeFlags = [] } = {}) {
  return new Promise((resolve) => {
    const options = { env: { ...process.env, KUBECONFIG: '/nonexistent', ...env }, maxBuffer: 2 ** 28 };
    const child = execFile(process.execPath, [...nodeFlags, TENON, ...args], options, (_, stdout, stderr) =>
      resolve({ status: child.exitCode, stdout, stderr }),
    );
    child.stdin.on('error', () => {}).end(input);
  });
}
