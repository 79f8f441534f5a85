import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SHARED } from '../../shared.ts';
import { addKarpenterNode, karpenterDeployment } from '../karpenter.ts';
import type { Lab } from '../lab.ts';
import { deployment, generalPool } from '../manifests.ts';
import type { Scenario } from '../scenario.ts';
import { expectReadyClaims, expectRunning } from '../steps.ts';

const ADOPTED = 'general-aaaaa';
/** Neither release's CRD takes a requirement on this key. */
const DEDICATED = { nodeSelector: { 'karpenter.k8s.aws/instance-tenancy': 'dedicated' } };

/** As an admission webhook might, it refuses every new NodeClaim. */
const REFUSING_POLICY = JSON.stringify({
  apiVersion: 'v1',
  kind: 'List',
  items: [
    admission('ValidatingAdmissionPolicy', {
      matchConstraints: {
        resourceRules: [
          { apiGroups: ['karpenter.sh'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['nodeclaims'] },
        ],
      },
      validations: [{ expression: 'false' }],
    }),
    admission('ValidatingAdmissionPolicyBinding', { policyName: 'no-claims', validationActions: ['Deny'] }),
  ],
});

function admission(kind: string, spec: object): object {
  return { apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name: 'no-claims' }, spec };
}

async function expectRefusalFoundBeforehand(lab: Lab): Promise<void> {
  await lab.apply(REFUSING_POLICY);
  await lab.until('adopt finds that a policy refuses NodeClaims', () =>
    assert.rejects(lab.tenon('adopt', '--dry-run'), /refused in a dry run.*no-claims/s),
  );
  await lab.kubectl('delete', 'validatingadmissionpolicybinding/no-claims');
}

function under(release: string): Scenario {
  const crds = join(SHARED, `real/crds-${release}`);
  return {
    variant: release,
    summary: `adopt, a scale-up and release under the CRDs of Karpenter ${release}`,
    skip: !existsSync(crds) && `it reads them from ${crds}`,
    async beforeInstall(lab) {
      await lab.kubectl('create', `--filename=${crds}`);
      await lab.kubectl('wait', '--for=condition=Established', 'customresourcedefinitions', '--all');
      await lab.apply(generalPool());
      await lab.apply(karpenterDeployment());
      await lab.kubectl('scale', 'deployment/karpenter', '--namespace=kube-system', '--replicas=0');
      await addKarpenterNode(lab, ADOPTED);
      await lab.apply(deployment('web', 1, { cpu: '1500m' }));
      await expectRunning(lab, 1);
    },
    async run(lab) {
      await lab.until('tenon has resolved the class in shadow mode', async () =>
        assert.ok(
          (await lab.items('State')).some(({ pk }) => pk === 'CLASS'),
          'no class is stored',
        ),
      );
      await expectRefusalFoundBeforehand(lab);
      lab.say(await lab.until('the policy is lifted', () => lab.tenon('adopt')));
      assert.deepEqual(await expectReadyClaims(lab), [ADOPTED]);

      await lab.kubectl('scale', 'deployment/web', '--replicas=2');
      await expectRunning(lab, 2);
      await lab.apply(deployment('apart', 1, { cpu: '1' }, DEDICATED));
      await expectRunning(lab, 3);
      const claims = await expectReadyClaims(lab);
      assert.equal(claims.length, 3);
      await lab.kubectl('wait', '--for=condition=Ready', 'nodepool/general', 'ec2nodeclass/default', '--timeout=90s');
      lab.say(await lab.kubectl('get', 'nodeclaims'));

      lab.say(await lab.tenon('release'));
      assert.deepEqual(await expectReadyClaims(lab), claims);
      assert.doesNotMatch(JSON.stringify(await lab.list('NodeClaim')), /tenon\.sh\/|Drifted/);
      assert.equal((await lab.runningPods()).length, 3);
    },
  };
}

export default ['1.1', '1.8'].map(under);
