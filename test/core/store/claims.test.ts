import { expect, test } from 'vitest';
import { readClaim, saveClaim } from '../../../core/store/claims.ts';
import { startWorld } from '../../scenarios/support/world.ts';

test('a handler that still holds a lost claim cannot write over its adopted namesake', async () => {
  const { context, tables } = await startWorld();
  const unsaved = { name: 'a', nodePool: 'default', revision: 0, updatedAt: 0, charge: {} };
  const held = await saveClaim(context, { claim: unsaved });
  tables.restore('state');
  await saveClaim(context, { claim: { ...unsaved, instance: { id: 'i-1' } } });

  expect(await saveClaim(context, { claim: held })).toBeUndefined();
  expect((await readClaim(tables, 'a')).instance).toEqual({ id: 'i-1' });
});
