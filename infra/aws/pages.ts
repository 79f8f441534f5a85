import { within } from './deadline.ts';

const PAGE_TIME_LIMIT_MS = 20_000;

/** Follows `NextToken` to the end, past empty pages too, and keeps only what `reduce` takes from each. */
export async function readPages<Page extends { NextToken?: string }, T>(
  fetchPage: (token: string | undefined, options: { abortSignal: AbortSignal }) => Promise<Page>,
  reduce: (page: Page) => readonly T[],
): Promise<T[]> {
  const kept: (readonly T[])[] = [];
  let token: string | undefined;
  do {
    const page = await within(PAGE_TIME_LIMIT_MS, (options) => fetchPage(token, options));
    kept.push(reduce(page));
    token = page.NextToken;
  } while (token);
  return kept.flat();
}
