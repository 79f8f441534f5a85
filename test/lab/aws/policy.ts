/** The part of IAM's policy evaluation that the stack's roles use. */

export interface PolicyStatement {
  readonly Action: readonly string[];
  readonly Resource: readonly string[];
  readonly Condition?: Readonly<Record<string, Readonly<Record<string, string | readonly string[]>>>>;
}

/** One thing that a call needs to be allowed. With no `resource`, only the action is checked. */
export interface Need {
  readonly action: string;
  readonly resource?: string;
  readonly context?: Readonly<Record<string, string | readonly string[] | undefined>>;
}

export function isAllowed(statements: readonly PolicyStatement[], { action, resource, context = {} }: Need): boolean {
  const granting = statements.filter(({ Action }) => Action.includes(action));
  if (resource === undefined) return granting.length > 0;
  return granting.some(
    ({ Resource, Condition = {} }) =>
      Resource.some((pattern) => isLike(resource, pattern)) &&
      Object.entries(Condition).every(([operator, tests]) =>
        Object.entries(tests).every(([key, wanted]) => holds(operator, [context[key] ?? []].flat(), [wanted].flat())),
      ),
  );
}

function holds(operator: string, values: readonly string[], wanted: readonly string[]): boolean {
  switch (operator) {
    case 'StringEquals':
      return values.some((value) => wanted.includes(value));
    case 'StringLike':
      return values.some((value) => wanted.some((pattern) => isLike(value, pattern)));
    case 'StringEqualsIfExists':
    case 'ForAllValues:StringEquals':
      return values.every((value) => wanted.includes(value));
    default:
      throw new Error(`the lab does not know the condition operator ${operator}`);
  }
}

function isLike(text: string, pattern: string): boolean {
  const literals = pattern.split('*').map((literal) => literal.replace(/[^\w]/g, '\\$&'));
  return new RegExp(`^${literals.join('.*')}$`).test(text);
}
