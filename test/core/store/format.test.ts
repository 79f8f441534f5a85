import { expect, test } from 'vitest';
import { ItemKind } from '../../../core/store/items.ts';
import { number, object, text } from '../../../core/store/schemas.ts';

interface Wait {
  readonly owner: { readonly name: string };
  readonly waitMs: number;
  readonly tries: number;
}

const definition = {
  name: 'wait',
  format: 3,
  schema: object<Wait>({ owner: object({ name: text }), waitMs: number, tries: number }),
  upgrades: {
    1: ({ minutes, ...rest }) => ({ ...rest, seconds: minutes * 60 }),
    2: ({ seconds, owner, ...rest }) => ({ ...rest, waitMs: seconds * 1000, owner: { name: owner.trim() } }),
  },
  defaults: (fields) => ({ tries: 1, ...fields }),
};
const WAIT = new ItemKind<Wait>(definition);
const key = { pk: 'WAIT', sk: 'a' };
const wait = { owner: { name: 'web' }, waitMs: 120_000, tries: 1 };

test.each([
  { minutes: 2, owner: 'web' },
  { format: 1, minutes: 2, owner: 'web' },
  { format: 2, seconds: 120, owner: 'web' },
  { format: 3, waitMs: 120_000, owner: { name: 'web' } },
])('%o goes through the upgrades after its format, and is written back in the latest', (stored) => {
  expect(WAIT.encode(key, WAIT.decode({ ...key, ...stored }))).toEqual({ ...key, ...wait, format: 3 });
});

test('fields of a later release are written back, at any depth', () => {
  const item = { ...key, ...wait, format: 3, colour: 'red', owner: { name: 'web', team: 'shop' } };
  expect(WAIT.encode(key, WAIT.decode(item))).toEqual(item);
});

test('a newer format is an error, even where a malformed item is skipped', () => {
  expect(() => WAIT.decodeOrSkip({ ...key, ...wait, format: 4 }, console)).toThrow(
    'wait (pk WAIT, sk a) has format 4, and this release of tenon reads up to format 3',
  );
});

test.each([
  [{ owner: { name: 7 } }, 'owner.name: '],
  [{ waitMs: undefined }, 'waitMs: '],
  [{ format: 'x' }, 'its format number is "x"'],
  [{ format: 2, owner: null }, 'it cannot be brought up to date from format 2'],
])('%o is malformed, and the error says where', (damage, problem) => {
  expect(() => WAIT.decode({ ...key, ...wait, format: 3, ...damage })).toThrow(
    `wait (pk WAIT, sk a) is malformed: ${problem}`,
  );
});

test('a value that no reader would accept is not written', () => {
  expect(() => WAIT.encode(key, { ...wait, waitMs: Number.NaN })).toThrow('cannot store wait (pk WAIT, sk a): waitMs');
});

test('a kind with a gap in its upgrades cannot be declared', () => {
  expect(() => new ItemKind({ ...definition, format: 4 })).toThrow('no upgrade from format 3');
});
