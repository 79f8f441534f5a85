import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { Scenario } from '../scenario.ts';
import { ROOT } from '../tools.ts';

interface Report {
  readonly testResults: readonly { name: string; assertionResults: readonly { status: string }[] }[];
}

export default {
  summary: "the ports' contract suites pass on the real AWS adapters, against moto",
  async run(lab) {
    const { supervisor, motoUrl, runtime, kubelets } = lab.parts;
    // The suites have moto to themselves.
    runtime.removeAll();
    kubelets.joinDelayMs = () => Number.POSITIVE_INFINITY;
    const report = supervisor.path('contracts.json');
    const args = [
      'node_modules/vitest/vitest.mjs',
      'run',
      'test/contract',
      '--reporter=default',
      '--reporter=json',
      `--outputFile=${report}`,
    ];
    await supervisor.run('contracts', process.execPath, args, {
      cwd: ROOT,
      env: { TENON_MOTO_ENDPOINT: motoUrl, NO_COLOR: '1' },
    });
    const { testResults }: Report = JSON.parse(readFileSync(report, 'utf8'));
    const onMoto = testResults
      .filter(({ name }) => name.endsWith('moto.test.ts'))
      .flatMap((file) => file.assertionResults);
    const passed = onMoto.filter(({ status }) => status === 'passed').length;
    assert.notEqual(passed, 0, 'the suites were skipped');
    lab.say(`${passed} of ${onMoto.length} contract tests ran on moto and passed`);
  },
} satisfies Scenario;
