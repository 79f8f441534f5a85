import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { lintFiles } from '../../../cli/lint/files.ts';
import { RULES } from '../../../core/decide/lint/model.ts';
import { hasShared, SHARED } from '../../shared.ts';
import { tenon } from '../command.ts';
import { documents, NODE_CLASS, NODE_POOL } from '../files.ts';
import { servedCluster } from '../served-cluster.ts';

const page = readFileSync(new URL('../../../docs/lint.md', import.meta.url), 'utf8');
const lint = (input, ...flags) => tenon(['lint', '-f', '-', ...flags], { input });

test('an invalid object is a finding with its line, and the others are still checked', async () => {
  const { status, stdout } = await lint(documents(NODE_CLASS, `${NODE_POOL}  wieght: 3\n`), '-o', 'json');
  expect(status).toBe(1);
  expect(JSON.parse(stdout).findings).toMatchObject([
    {
      rule: 'invalid',
      severity: 'error',
      object: 'NodePool/general',
      field: 'spec.wieght',
      line: 25,
      fix: expect.stringContaining('weight'),
    },
    { rule: 'image-latest', severity: 'warning', object: 'EC2NodeClass/default', line: 8 },
  ]);
});

test('warnings fail only under --strict, and broken YAML is refused', async () => {
  const runs = await Promise.all([lint(NODE_CLASS), lint(NODE_CLASS, '--strict'), lint('kind: [')]);
  expect(runs.map(({ status }) => status)).toEqual([0, 1, 2]);
});

test("a pool's requirements are checked without its class", async () => {
  const { stdout } = await lint(
    `${NODE_POOL}        - {key: kubernetes.io/arch, operator: In, values: [arm64]}\n`,
    '-o',
    'json',
  );
  expect(JSON.parse(stdout).findings[0]).toMatchObject({ rule: 'requirements-unmet', line: 12 });
});

test('a cluster is only read, and like pods are one finding', async () => {
  const pods = ['a', 'b'].map((name) => ({
    metadata: {
      name,
      namespace: 'shop',
      labels: { app: 'web' },
      ownerReferences: [{ kind: 'ReplicaSet', name: 'web', controller: true }],
    },
    spec: { containers: [{ name: 'main', resources: { requests: { memory: '1Gi' }, limits: { memory: '2Gi' } } }] },
  }));
  const { env, methods } = await servedCluster({
    nodepools: [parse(NODE_POOL)],
    ec2nodeclasses: [parse(NODE_CLASS.replace('role', 'rol'))],
    poddisruptionbudgets: [{ metadata: { name: 'web', namespace: 'shop' }, spec: { minAvailable: 2, selector: {} } }],
    pods,
  });
  const { status, stdout } = await tenon(['lint', '--context', 'test', '-o', 'json'], { env });
  expect([...new Set(JSON.parse(stdout).findings.map(({ rule, object }) => `${rule} ${object}`))]).toEqual([
    'invalid EC2NodeClass/default',
    'no-limits NodePool/general',
    'pdb-never-allows PodDisruptionBudget/shop/web',
    'expiry-without-grace-period NodePool/general',
    'memory-limit-above-request Pod/shop/a',
  ]);
  expect([status, ...methods]).toEqual([1, 'GET']);
});

test('the manual lists every rule with its severity', () => {
  const listed = [...page.matchAll(/^\| `([a-z0-9-]+)` +\| (error|warning|info) /gm)].map(([, rule, severity]) => [
    rule,
    severity,
  ]);
  expect(Object.fromEntries(listed)).toEqual(RULES);
});

test("the manual's pool gives the output that it shows", async () => {
  const [, input] = /```yaml\n(apiVersion.*?)```/s.exec(page);
  const shown = [...page.matchAll(/^\$ tenon (.*) < pool.yaml\n([^`]*)/gm)];
  expect(shown).toHaveLength(2);
  for (const [, command, output] of shown) expect((await tenon(command.split(' '), { input })).stdout).toBe(output);
});

test.skipIf(!hasShared)("Karpenter's examples raise no finding beyond what they really do", async () => {
  const everywhere = ['image-latest', 'no-limits', 'expiry-without-grace-period'];
  const found = [];
  for (const folder of ['real/pools', 'real/workloads']) {
    for (const name of readdirSync(join(SHARED, folder))) {
      const { findings } = await lintFiles([join(SHARED, folder, name)], {});
      found.push(...findings.filter(({ rule }) => !everywhere.includes(rule)).map(({ rule }) => `${name} ${rule}`));
    }
  }
  expect(found).toEqual([
    'al2-custom-ami.yaml al2-end-of-life',
    'min-values-family.yaml spot-no-fallback',
    'min-values-multiple-keys.yaml spot-no-fallback',
    'spot.yaml spot-no-fallback',
    'windows-custom-userdata.yaml invalid',
  ]);
});
