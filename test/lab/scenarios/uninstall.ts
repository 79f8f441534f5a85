import assert from 'node:assert/strict';
import { TAINT } from '../../../core/apis/kubernetes/names.ts';
import { deployment, generalPool } from '../manifests.ts';
import type { Scenario } from '../scenario.ts';
import { expectReadyClaims, expectRunning } from '../steps.ts';
import { pause } from '../waiting.ts';

const GARBAGE_COLLECTION_MS = 5000;

export default {
  summary: 'after tenon uninstall, even deleting the CRDs leaves nodes and pods running',
  async run(lab) {
    await lab.apply(generalPool());
    await lab.apply(deployment('web', 2, { cpu: '1' }));
    await expectRunning(lab, 2);
    const claims = await expectReadyClaims(lab);

    await assert.rejects(lab.tenon('uninstall'), /still serves this cluster/);
    await lab.kubectl('get', 'validatingadmissionpolicybinding', 'tenon-pod-patches');
    lab.say('refused, while the stack is there');

    lab.parts.runtime.removeAll();
    // moto, which then answers, has no such stack.
    lab.parts.gateway.answers.delete('cloudformation:DescribeStacks');
    await lab.kubectl('taint', 'nodes', '--all', '--overwrite', `${TAINT.steering.key}=left-over:NoSchedule`);
    const { changes } = JSON.parse(await lab.tenon('uninstall', '-o', 'json'));
    assert.ok(
      changes.some(({ outcome }: { outcome: string }) => outcome === 'released'),
      'something is released',
    );
    await lab.kubectl('delete', 'customresourcedefinitions', '--all', '--timeout=30s');
    await pause(GARBAGE_COLLECTION_MS, lab.parts.supervisor.signal);

    const nodes = await lab.list('Node');
    assert.equal(nodes.length, claims.length);
    for (const { metadata, spec } of nodes)
      assert.doesNotMatch(JSON.stringify([metadata.finalizers, metadata.ownerReferences, spec]), /tenon|karpenter/);
    assert.equal((await lab.runningInstances()).length, claims.length);
    await expectRunning(lab, 2);
  },
} satisfies Scenario;
