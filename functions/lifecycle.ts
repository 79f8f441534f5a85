import { contextOf } from './context.ts';
import { lifecycleHandler } from './handlers.ts';
import { bucketPort, fleetPort } from './ports.ts';

export const handler = lifecycleHandler(contextOf('lifecycle', [bucketPort, fleetPort]));
