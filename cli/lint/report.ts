/** What `tenon lint` prints. */

import { formatPath } from '../../core/apis/manifests/reading.ts';
import { countOf } from '../../core/base/count.ts';
import { type Finding, nameOf, RULES, type Rule, SEVERITIES, type Severity } from '../../core/decide/lint/model.ts';
import { formatDiagnostic } from '../diagnostics.ts';
import type { Diagnostic, Place } from '../errors.ts';

/** A finding as users see it. One from a cluster has no place. */
export interface Reported {
  readonly rule: Rule;
  readonly severity: Severity;
  readonly object: string;
  readonly field: string;
  readonly message: string;
  readonly fix: string;
  readonly place?: Place;
}

export interface LintResult {
  readonly findings: readonly Reported[];
  /** About the input as a whole. */
  readonly warnings: readonly Diagnostic[];
}

export function reported({ rule, subject, path, message, fix }: Finding, place?: Place): Reported {
  return { rule, severity: RULES[rule], object: nameOf(subject), field: formatPath(path), message, fix, place };
}

export function reportJson(findings: readonly Reported[]): object {
  return { findings: findings.map(({ place, ...finding }) => ({ ...finding, file: place?.file, line: place?.line })) };
}

export function reportText(findings: readonly Reported[]): string[] {
  const tally = SEVERITIES.flatMap((severity) => {
    const count = findings.filter((finding) => finding.severity === severity).length;
    return count > 0 ? countOf(count, severity === 'info' ? 'hint' : severity) : [];
  });
  return [...findings.flatMap(findingText), tally.length > 0 ? `${tally.join(', ')}.` : 'No findings.'];
}

function findingText({ rule, severity, object, field, message, fix, place }: Reported): string[] {
  const locate = place && (() => place);
  const [, ...details] = formatDiagnostic({ severity: 'warning', summary: '', locate, field, cause: message, fix });
  return [`${severity}[${rule}]: ${object}`, ...details, ''];
}
