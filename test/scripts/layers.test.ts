import { expect, test } from 'vitest';
import { FOLDERS, layerFaults } from '../../scripts/layers.ts';

test.each([
  ['a decision that imports a port', 'decide/launch/a.ts', "import type { Fleet } from '../../ports/fleet.ts';", 1],
  ['an import of a later sibling', 'decide/scheduling/a.ts', "export { b } from '../packing/b.ts';", 1],
  ['a dynamic import upwards', 'base/a.ts', "await import('../store/b.ts');", 1],
  ['a folder that is in no layer', 'utils/a.ts', '', 1],
  ['imports downwards and sideways', 'store/a.ts', "import '../model/b.ts';\nimport { c } from './c.ts';", 0],
])('%s', (_name, file, source, count) => {
  expect(layerFaults(file, source)).toHaveLength(count);
});

test('the folders of a layer stand together', () => {
  const layers = FOLDERS.map((folder) => folder.split('/')[0]).filter((layer, index, all) => layer !== all[index - 1]);
  expect(layers).toEqual([...new Set(layers)]);
});
