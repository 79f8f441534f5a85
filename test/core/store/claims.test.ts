import { expect, test } from 'vitest';
import { readClaim, saveClaim } from '../../../core/store/claims.ts';
import { readRelease } from '../../fixtures/stored-release.ts';
import { startWorld } from '../../scenarios/support/world.ts';

const { pk, sk, format, ...stored } = readRelease('823b6dd').state.find((item) => item.pk === 'CLAIM' && item.instance);

test('a handler that still holds a lost claim cannot write over its adopted namesake', async () => {
  const { context, tables } = await startWorld();
  const { instance, ...unsaved } = { ...stored, name: 'a', revision: 0 };
  const held = await saveClaim(context, { claim: unsaved });
  tables.restore('state');
  await saveClaim(context, { claim: { ...unsaved, instance } });

  expect(await saveClaim(context, { claim: held })).toBeUndefined();
  expect((await readClaim(tables, 'a')).instance).toEqual(instance);
});
