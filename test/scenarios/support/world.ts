import { expect, onTestFinished } from 'vitest';
import { bundledCatalog } from '../../../core/decide/instance-types/bundled.ts';
import { createWorld, type World, type WorldOptions } from '../../../sim/world.ts';
import { nodeClass, nodePool } from './manifests.ts';

const catalog = bundledCatalog();

/** A world with the default pool and class, unless it is given its own. The test fails if it ends with a violation. */
export async function startWorld(
  given: WorldOptions['objects'] = [],
  options: Omit<WorldOptions, 'objects'> = {},
): Promise<World> {
  const objects = given.flat();
  const missing = [nodePool(), nodeClass()].filter(({ kind }) => !objects.some((object) => object.kind === kind));
  const world = await createWorld({ catalog, ...options, objects: [...missing, ...objects] });
  onTestFinished(() => expect(world.violations()).toEqual([]));
  return world;
}

/** The types of the instances that are pending or running, in order of launch. */
export function runningTypes({ machines }: World): string[] {
  return machines.alive().map(({ instanceType }) => instanceType);
}

/** tenon's audit records, oldest first. */
export function auditTrail({ tables }: World) {
  return tables.items('audit').sort((a, b) => Number(a.sk > b.sk) - Number(a.sk < b.sk));
}
