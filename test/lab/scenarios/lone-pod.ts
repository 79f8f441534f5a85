import assert from 'node:assert/strict';
import type { Condition } from '../../../core/apis/kubernetes/objects.ts';
import { followPods } from '../cluster/pod-runner.ts';
import type { Lab } from '../lab.ts';
import { deployment, generalPool } from '../manifests.ts';
import type { Scenario } from '../scenario.ts';
import { expectReadyClaims, expectRunning } from '../steps.ts';
import { pause } from '../waiting.ts';

const TARGET_MS = 2000;
const ROUNDS = 5;
/** Lets the work for one node end before the next pod arrives. */
const QUIET_MS = 4000;
const NODE_TO_ITSELF = { containers: [{ name: 'lone', image: 'lone', ports: [{ containerPort: 80, hostPort: 80 }] }] };

export default {
  summary: "measures the time from a lone pod's being unschedulable to its CreateFleet call",
  async run(lab) {
    const unschedulableAt = watchUnschedulable(lab);
    await lab.apply(generalPool());
    await lab.kubectl('wait', 'ec2nodeclass/default', '--for=condition=Ready', '--timeout=120s');
    const times: number[] = [];
    for (let replicas = 1; replicas <= ROUNDS + 1; replicas++) {
      await pause(QUIET_MS, lab.parts.supervisor.signal);
      await lab.apply(deployment('lone', replicas, {}, NODE_TO_ITSELF));
      // Polling the cluster meanwhile would slow down what is being measured.
      const launch = await lab.until(
        `CreateFleet for pod ${replicas}`,
        () => launches(lab)[replicas - 1] ?? assert.fail('no call'),
      );
      times.push(
        launch.at -
          ([...unschedulableAt.values()][replicas - 1] ?? assert.fail('the pod was never seen unschedulable')),
      );
      await expectRunning(lab, replicas);
      await expectReadyClaims(lab);
    }
    const [cold, ...warm] = times;
    const median = warm.toSorted((a, b) => a - b)[Math.floor(ROUNDS / 2)] ?? Number.NaN;
    lab.say(
      `first pod, with cold starts: ${cold} ms\nlater pods: ${warm.join(', ')} ms; median ${median} ms; target ${TARGET_MS} ms`,
    );
    assert.ok(median <= TARGET_MS, `the median of ${median} ms misses the target`);
  },
} satisfies Scenario;

function launches({ parts }: Lab) {
  return parts.gateway.calls.filter(({ action, input }) => action === 'ec2:CreateFleet' && input.DryRun !== 'true');
}

/** When each pod was first seen unschedulable. The condition's own time has only whole seconds. */
function watchUnschedulable({ parts: { kube, supervisor } }: Lab): Map<string, number> {
  const seenAt = new Map<string, number>();
  followPods(supervisor, kube, ({ metadata: { name }, status }) => {
    const { conditions = [] } = status as { conditions?: Condition[] };
    if (!seenAt.has(name) && conditions.some(({ reason }) => reason === 'Unschedulable')) seenAt.set(name, Date.now());
  });
  return seenAt;
}
