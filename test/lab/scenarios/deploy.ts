import assert from 'node:assert/strict';
import { join } from 'node:path';
import { CreateRoleCommand } from '@aws-sdk/client-iam';
import { ListQueuesCommand } from '@aws-sdk/client-sqs';
import { REGION } from '../aws/template.ts';
import type { Scenario } from '../scenario.ts';
import { ROOT, tool } from '../tools.ts';

const FLAGS = ['--cluster=second_cluster', `--region=${REGION}`, '--param=createNodeRole=true'];

export default {
  summary: 'a second stack is checked, deployed to moto, passed by cfn-lint, updated and removed',
  async run(lab) {
    const { supervisor } = lab.parts;
    const options = { cwd: ROOT, env: { ...lab.environment, HOME: supervisor.folder } };
    const script = (name: string, ...flags: string[]) =>
      supervisor.run(name, process.execPath, ['--import=tsx', `scripts/${name}.ts`, ...FLAGS, ...flags], options);
    const queueCount = async () =>
      (await lab.aws.sqs.send(new ListQueuesCommand({ QueueNamePrefix: 'tenon-second' }))).QueueUrls?.length ?? 0;

    await assert.rejects(script('deploy'), /create-service-linked-role/);
    assert.equal(await queueCount(), 0);
    lab.say('refused, for want of the spot role');

    // moto's CreateServiceLinkedRole gives the role another name than AWS does.
    await lab.aws.iam.send(
      new CreateRoleCommand({ RoleName: 'AWSServiceRoleForEC2Spot', AssumeRolePolicyDocument: '{}' }),
    );
    await script('deploy');
    assert.equal(await queueCount(), 10);
    lab.say('deployed');

    const template = join(ROOT, '.serverless/cloudformation-template-update-stack.json');
    lab.say(
      await supervisor.run('cfn-lint', tool('python'), [
        '-Wignore',
        join(ROOT, 'test/lab/lint-template.py'),
        template,
        REGION,
      ]),
    );

    await script('deploy', '--param=logLevel=debug');
    lab.say('updated');
    await script('remove');
    assert.equal(await queueCount(), 0);
    lab.say('removed');
  },
} satisfies Scenario;
