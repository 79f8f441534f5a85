import { mixedScaleUp } from '../mixed-scale-up.ts';
import type { Scenario } from '../scenario.ts';

export default {
  summary: 'the same 200 pods all run without steering, at whatever cost it prints',
  parameters: { steering: 'false' },
  // The pods come before their pool, so that they are planned together.
  expectedWarnings: [/^could not schedule pod/],
  async run(lab) {
    await mixedScaleUp(lab);
  },
} satisfies Scenario;
