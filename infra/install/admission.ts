/** RBAC cannot grant part of an object, and a free hand with `patch` could swap an image. These policies close that gap. */

import type { Kind } from '../../core/apis/kubernetes/kinds.ts';
import { LABEL, TAINT } from '../../core/apis/kubernetes/names.ts';
import { GROUPS } from './groups.ts';
import { type Installable, installable, resourceOf } from './rbac.ts';

const SET_BY_THE_SERVER = ['managedFields', 'generation', 'resourceVersion'];

export function buildPodPolicy(): Installable[] {
  const { key } = TAINT.steering;
  const [now, before] = bothVersions('spec.?tolerations.orValue([])');
  return limitPatches('Pod', `tenon may change a pod only by adding a toleration for ${key}`, [
    unchanged('metadata', SET_BY_THE_SERVER),
    unchanged('spec', ['tolerations']),
    `${before}.all(toleration, toleration in ${now})`,
    `${now}.all(toleration, toleration in ${before} || toleration.?key.orValue("") == "${key}")`,
  ]);
}

export function buildSurgePolicy(): Installable[] {
  const [now, before] = bothVersions('spec.replicas');
  return limitPatches('Deployment', `tenon may scale a Deployment only between 1 and 2, and label it ${LABEL.surge}`, [
    unchanged('metadata', [...SET_BY_THE_SERVER, 'labels']),
    unchanged('metadata.?labels.orValue({})', [LABEL.surge]),
    unchanged('spec', ['replicas']),
    `${now} == ${before} || (${now} in [1, 2] && ${before} in [1, 2])`,
  ]);
}

function bothVersions(path: string): [now: string, before: string] {
  return [`dyn(object.${path})`, `dyn(oldObject.${path})`];
}

/** Compares every key but those excepted, so that a field made mutable by a later Kubernetes is covered too. */
function unchanged(path: string, except: readonly string[]): string {
  const [now, before] = bothVersions(path);
  const excepted = `key in ${JSON.stringify(except)}`;
  return [
    `${now}.all(key, ${excepted} || (key in ${before} && ${now}[key] == ${before}[key]))`,
    `${before}.all(key, ${excepted} || key in ${now})`,
  ].join(' && ');
}

function limitPatches(kind: Kind, message: string, expressions: readonly string[]): Installable[] {
  const name = `tenon-${kind.toLowerCase()}-patches`;
  const spec = {
    failurePolicy: 'Fail',
    matchConstraints: { resourceRules: [{ ...resourceOf(kind), apiVersions: ['v1'], operations: ['UPDATE'] }] },
    matchConditions: [{ name: 'from-tenon', expression: `"${GROUPS.act}" in request.userInfo.?groups.orValue([])` }],
    validations: expressions.map((expression) => ({ expression, message, reason: 'Forbidden' })),
  };
  return [
    installable('ValidatingAdmissionPolicy', name, { spec }),
    installable('ValidatingAdmissionPolicyBinding', name, { spec: { policyName: name, validationActions: ['Deny'] } }),
  ];
}
