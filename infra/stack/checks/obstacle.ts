import { describeError } from '../../../core/base/errors.ts';

export interface Obstacle {
  readonly problem: string;
  readonly fix: string;
  /** It is worth knowing, but stops no deployment and fails no check. */
  readonly warning?: boolean;
}

/** What any SDK client needs to reach the stack's account and region. */
export interface ClientConfig {
  readonly region: string;
}

export function isDenied(error: unknown): boolean {
  return error instanceof Error && /^(AccessDenied|UnauthorizedOperation|AuthorizationError)/.test(error.name);
}

/** A check that cannot be made has found no fault, and says that it was not made. */
export function unchecked(subject: string, actions: string, error: unknown): Obstacle[] {
  const fix = isDenied(error) ? `use credentials that allow ${actions}` : 'try again, or check it yourself';
  return [{ problem: `${subject} could not be checked: ${describeError(error)}`, fix, warning: true }];
}

export async function unlessMissing<T>(reply: Promise<T>): Promise<T | undefined> {
  try {
    return await reply;
  } catch (error) {
    const codes = ['ResourceNotFoundException', 'NoSuchEntityException', 'NotFoundException'];
    if (error instanceof Error && codes.includes(error.name)) return undefined;
    throw error;
  }
}
