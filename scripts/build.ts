/** Usage: build.ts [cli] [functions] [stack]. With no argument, builds all three. */

import { buildCli, buildFunctions, buildStack } from './bundles.ts';

const TARGETS = new Map([
  ['cli', buildCli],
  ['functions', buildFunctions],
  ['stack', buildStack],
]);

const asked = process.argv.slice(2);
for (const name of asked.length > 0 ? asked : TARGETS.keys()) {
  const buildTarget = TARGETS.get(name);
  if (!buildTarget) throw new Error(`no build target "${name}"; choose from ${[...TARGETS.keys()].join(', ')}`);
  await buildTarget();
}
