/** RBAC cannot grant part of a pod, and a free hand with `patch` could swap an image. This policy closes that gap. */

import { TAINT } from '../../core/kubernetes/names.ts';
import { GROUPS } from './groups.ts';
import { type Installable, installable } from './rbac.ts';

const NAME = 'tenon-pod-patches';

/** Compares every field but those excepted, so that a field made mutable by a later Kubernetes is covered too. */
function unchanged(part: 'metadata' | 'spec', except: readonly string[]): string {
  const [now, before] = [`dyn(object.${part})`, `dyn(oldObject.${part})`];
  const excepted = `key in ${JSON.stringify(except)}`;
  return [
    `${now}.all(key, ${excepted} || (key in ${before} && ${now}[key] == ${before}[key]))`,
    `${before}.all(key, ${excepted} || key in ${now})`,
  ].join(' && ');
}

export function buildAdmissionPolicy(): Installable[] {
  const { key } = TAINT.reserved;
  const message = `tenon may change a pod only by adding a toleration for ${key}`;
  const expressions = [
    unchanged('metadata', ['managedFields', 'generation', 'resourceVersion']),
    unchanged('spec', ['tolerations']),
    'variables.before.all(toleration, toleration in variables.now)',
    `variables.now.all(toleration, toleration in variables.before || toleration.?key.orValue("") == "${key}")`,
  ];
  const spec = {
    failurePolicy: 'Fail',
    matchConstraints: {
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['pods'] }],
    },
    matchConditions: [{ name: 'from-tenon', expression: `"${GROUPS.act}" in request.userInfo.?groups.orValue([])` }],
    variables: [
      { name: 'now', expression: 'object.spec.?tolerations.orValue([])' },
      { name: 'before', expression: 'oldObject.spec.?tolerations.orValue([])' },
    ],
    validations: expressions.map((expression) => ({ expression, message, reason: 'Forbidden' })),
  };
  return [
    installable('ValidatingAdmissionPolicy', NAME, { spec }),
    installable('ValidatingAdmissionPolicyBinding', NAME, { spec: { policyName: NAME, validationActions: ['Deny'] } }),
  ];
}
