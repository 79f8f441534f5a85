import assert from 'node:assert/strict';
import { mixedScaleUp } from '../mixed-scale-up.ts';
import type { Scenario } from '../scenario.ts';

export default {
  summary: '200 mixed pods land as planned on nodes that join at different times',
  // The pods come before their pool, so that they are planned together.
  expectedWarnings: [/^could not schedule pod/],
  async run(lab) {
    const { plannedNodes, ...misses } = await mixedScaleUp(lab);
    assert.ok(plannedNodes >= 10, 'too few nodes were planned');
    assert.deepEqual(misses, { podsLeftOver: 0, daemonSetPodsLeftOver: 0, extraNodes: 0 });
  },
} satisfies Scenario;
