import { expect, test } from 'vitest';

const changed = (claimName) => ({ type: 'ClaimChanged', claimName });

/** `create` gives the port, and `drain(queue)`, which takes the bodies that are visible now. */
export function queuesContract(create) {
  test('any number of wakes reach their own queues', async () => {
    const { queues, drain } = await create();
    const messages = Array.from({ length: 25 }, (_, index) => changed(`claim-${index}`));
    await queues.send([]);
    await queues.send([
      { queue: 'provision', message: { type: 'ProvisionRequested' } },
      ...messages.map((message) => ({ queue: 'lifecycle', message })),
    ]);
    expect((await drain('lifecycle')).sort()).toEqual(messages.map((message) => JSON.stringify(message)).sort());
    expect(await drain('provision')).toEqual(['{"type":"ProvisionRequested"}']);
  });

  test('a delayed wake is not seen yet', async () => {
    const { queues, drain } = await create();
    await queues.send([
      { queue: 'lifecycle', message: changed('later'), delayMs: 899_001 },
      { queue: 'lifecycle', message: changed('now') },
    ]);
    expect(await drain('lifecycle')).toEqual([JSON.stringify(changed('now'))]);
  });

  test('a delay past 15 minutes is refused', async () => {
    const { queues } = await create();
    const sending = queues.send([{ queue: 'lifecycle', message: changed('late'), delayMs: 900_001 }]);
    await expect(sending).rejects.toMatchObject({ name: 'ServiceError', code: 'InvalidParameterValue' });
  });
}
