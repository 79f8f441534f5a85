import { within } from '../../infra/aws/deadline.ts';
import { allowing } from '../../infra/aws/expected-errors.ts';

const TIME_LIMIT_MS = 20_000;
const MISSING = ['ResourceNotFoundException', 'NoSuchEntityException'];

/** Makes one SDK call, and gives undefined if what it asks about does not exist. */
export function lookUp<T>(call: (options: { abortSignal: AbortSignal }) => Promise<T>): Promise<T | undefined> {
  return allowing(MISSING, within(TIME_LIMIT_MS, call));
}
