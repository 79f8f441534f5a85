import { expect, test } from 'vitest';
import { resolveReservations, resolveSecurityGroups } from '../../../../core/providers/node-class/selectors.ts';
import { scriptedAccount } from '../../decide/launch/account.ts';

test('IDs share one query, an ID or a name outranks the rest of its term, and matches are merged', async () => {
  const { account } = scriptedAccount();
  const tags = { a: '*' };
  account.findSecurityGroups.mockResolvedValueOnce([{ id: 'sg-2' }, { id: 'sg-1' }]);
  const securityGroupSelectorTerms = [{ id: 'sg-1' }, { id: 'sg-2', tags }, { name: 'nodes', tags }, { tags }];
  const { value } = await resolveSecurityGroups(account, { securityGroupSelectorTerms });
  expect(account.findSecurityGroups.mock.calls.flat()).toEqual([
    { ids: ['sg-1', 'sg-2'] },
    { name: 'nodes' },
    { tags },
  ]);
  expect(value.map(({ id }) => id)).toEqual(['sg-1', 'sg-2']);
});

test('reservations are asked for only by a class that selects some', async () => {
  const { account } = scriptedAccount();
  const capacityReservationSelectorTerms = [{ ownerID: '111122223333', instanceMatchCriteria: 'open' }];
  expect(await resolveReservations(account, {}, 0)).toEqual({ value: [] });
  expect(await resolveReservations(account, { capacityReservationSelectorTerms }, 0)).toEqual({ value: [] });
  expect(account.findReservations.mock.calls.flat()).toEqual([{ ownerId: '111122223333', matchCriteria: 'open' }]);
});
