import { contextOf } from './context.ts';
import { sweepHandler } from './handlers.ts';
import { accountPort, bucketPort, busPort, fleetPort, marketPort } from './ports.ts';

export const handler = sweepHandler(contextOf('sweep', [bucketPort, busPort, fleetPort, accountPort, marketPort]));
