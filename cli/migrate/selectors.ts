/** An old selector was one map, whose values could be lists with commas. Each combination is now a term. */

import { type Fields, isFields, type Path } from '../input/document.ts';
import { type Draft, textOf } from './draft.ts';

const MAX_TERMS = 30;
const ID_KEYS = ['aws::ids', 'aws-ids'];
const IMAGE_FIELDS = new Map([
  ['aws::name', 'name'],
  ['aws::owners', 'owner'],
]);

type Choice = readonly [key: string, values: readonly string[]];

export function convertSelectors(draft: Draft): void {
  for (const name of ['subnetSelector', 'securityGroupSelector', 'amiSelector']) {
    const from = ['spec', name];
    const to = ['spec', `${name}Terms`];
    const selector = draft.get(from);
    if (!isFields(selector) || draft.has(to)) continue;
    if (Object.keys(selector).length === 0) {
      draft.remove(from);
      continue;
    }
    const origin = draft.originOf(from);
    const terms = termsOf(draft, from, selector);
    draft.move(from, to, () => terms);
    // The first term's tags are where the old keys' comments belong.
    if (terms[0]?.tags) draft.trace([...to, 0, 'tags'], origin);
  }
}

function termsOf(draft: Draft, path: Path, selector: Fields): Fields[] {
  const choices = Object.entries(selector).map(([key, value]): Choice => [key, splitList(textOf(value) ?? '')]);
  const ids = choices.filter(([key]) => ID_KEYS.includes(key));
  if (ids.length > 0) {
    if (ids.length < choices.length)
      draft.note(
        path,
        'a term with an ID has nothing else, so the other keys were dropped.',
        'check that each ID is wanted.',
      );
    return ids.flatMap(([, values]) => values.map((id) => ({ id })));
  }
  if (choices.reduce((count, [, values]) => count * values.length, 1) > MAX_TERMS) {
    draft.refuse(
      path,
      `its lists of values make more than the limit of ${MAX_TERMS} terms.`,
      'select by one tag that they all have.',
    );
    return [];
  }
  const combinations = choices.reduce<[string, string][][]>(
    (partial, [key, values]) =>
      partial.flatMap((pairs) => values.map((value): [string, string][] => [...pairs, [key, value]])),
    [[]],
  );
  return combinations.map(termOf);
}

function splitList(text: string): string[] {
  return [...new Set(text.split(',').map((value) => value.trim()))];
}

function termOf(pairs: readonly [key: string, value: string][]): Fields {
  const fields = pairs.flatMap(([key, value]) => (IMAGE_FIELDS.has(key) ? [[IMAGE_FIELDS.get(key), value]] : []));
  const tags = pairs.filter(([key]) => !IMAGE_FIELDS.has(key));
  return { ...Object.fromEntries(fields), ...(tags.length > 0 && { tags: Object.fromEntries(tags) }) };
}
