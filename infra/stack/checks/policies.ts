/** Reads IAM and key policies just far enough to see whether an action is granted at all. Denials are not weighed. */

type Many<T> = T | readonly T[];

export interface Grant {
  readonly Effect?: string;
  readonly Action?: Many<string>;
  readonly NotAction?: Many<string>;
  readonly Principal?: string | { readonly AWS?: Many<string> };
  readonly Condition?: Readonly<Record<string, Readonly<Record<string, unknown>>>>;
}

/** The statements that allow the action. */
export function grantsOf(document: string, action: string): Grant[] {
  const statements: Grant[] = [JSON.parse(document).Statement ?? []].flat();
  const covers = (patterns: Many<string>) =>
    [patterns].flat().some((pattern) => matchesWildcards(pattern.toLowerCase(), action.toLowerCase()));
  return statements.filter(
    ({ Effect, Action = [], NotAction }) => Effect === 'Allow' && (NotAction ? !covers(NotAction) : covers(Action)),
  );
}

/** As IAM matches an action or a resource. */
export function matchesWildcards(pattern: string, text: string): boolean {
  const escaped = pattern.replace(/[^\w*?]/g, '\\$&');
  return new RegExp(`^${escaped.replaceAll('*', '.*').replaceAll('?', '.')}$`).test(text);
}
