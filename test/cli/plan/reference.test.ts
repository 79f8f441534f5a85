import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadFacts } from '../../../cli/input/facts.ts';
import { previewPlan } from '../../../cli/plan/preview.ts';
import { hasShared, SHARED } from '../../shared.ts';
import { documents, folderWith, NODE_CLASS, NODE_POOL } from '../files.ts';
import { runTenon } from '../in-process.ts';

const catalog = join(SHARED, 'bench/catalog.json');
const namesIn = (folder) => (hasShared ? readdirSync(join(SHARED, folder)) : ['(not here)']);
const plan = async (...filename) => previewPlan((await loadFacts({ filename, catalog })).facts);

/** Karpenter's workloads mostly ship with no replicas. */
function scaledUp(name) {
  const text = readFileSync(join(SHARED, 'real/workloads', name), 'utf8').replace('replicas: 0', 'replicas: 6');
  return { file: join(folderWith({ [name]: text }), name), replicas: Number(/replicas: (\d+)/.exec(text)?.[1] ?? 1) };
}

describe.skipIf(!hasShared)('reference cases', () => {
  test.each(namesIn('cases/plans'))('%s', async (name) => {
    const file = join(SHARED, 'cases/plans', name);
    const expected = JSON.parse(/^# expect: (.*)$/m.exec(readFileSync(file, 'utf8'))[1]);
    const { create, createdCostPerHour, remove = 0, unschedulable = 0, flags = [] } = expected;
    const result = JSON.parse(
      (await runTenon(['plan', '-f', file, '--catalog', catalog, '-o', 'json', ...flags])).stdout,
    );
    const created = result.nodes.filter(({ action }) => action === 'create');
    if (create) {
      const nameOf = ({ instanceType, zone }) => (create[0].includes(' ') ? `${instanceType} ${zone}` : instanceType);
      expect(created.map(nameOf).sort()).toEqual(create);
    } else {
      expect(created.reduce((sum, { pricePerHour }) => sum + pricePerHour, 0)).toBeCloseTo(createdCostPerHour, 9);
    }
    expect(result.nodes.filter(({ action }) => action === 'remove')).toHaveLength(remove);
    expect(result.unschedulable).toHaveLength(unschedulable);
  });

  test('a schedule with four fields is refused', async () => {
    await expect(plan(join(SHARED, 'cases/legacy/cron-missing-a-space.yaml'))).rejects.toThrow('budgets[0].schedule');
  });
});

describe.skipIf(!hasShared)("Karpenter's examples", () => {
  const invalid = 'windows-custom-userdata.yaml';
  test.each(namesIn('real/pools').filter((name) => name !== invalid))(
    'the pools of %s hold a workload',
    async (name) => {
      const { file, replicas } = scaledUp('inflate.yaml');
      const { actions, unschedulable } = await plan(join(SHARED, 'real/pools', name), file);
      expect([unschedulable, actions.flatMap(({ pods }) => pods).length]).toEqual([[], replicas]);
    },
  );

  test(`${invalid} is refused with its fix`, async () => {
    const refusal = await plan(join(SHARED, 'real/pools', invalid)).catch((error) => error);
    expect(refusal.diagnostics[0]).toMatchObject({
      field: 'spec.template.spec.nodeClassRef.group',
      fix: expect.stringContaining('karpenter.k8s.aws'),
    });
  });

  const typesFor = {
    'arm64.yaml': /^(a1|\w\dg)/,
    'prefer-arm.yaml': /^(a1|\w\dg)/,
    'gpu-amd.yaml': /^g4ad/,
    'gpu-nvidia.yaml': /^[gp]/,
    'neuron.yaml': /^(inf|trn)/,
  };
  test.each(namesIn('real/workloads'))('%s runs in a pool that allows anything', async (name) => {
    const { file, replicas } = scaledUp(name);
    const anything = documents(NODE_CLASS, NODE_POOL.replace(/requirements:.*/s, 'requirements: []\n'));
    const { actions, unschedulable } = await plan(folderWith({ 'pool.yaml': anything }), file);
    expect([unschedulable, actions.flatMap(({ pods }) => pods).length]).toEqual([[], replicas]);
    for (const { instanceType } of actions) expect(instanceType).toMatch(typesFor[name] ?? /^\w+[\w-]*\./);
  });
});
