/** The Kubernetes groups that the stack's access entries put the functions in. Each has a ClusterRole of its name. */
export const GROUPS = { read: 'tenon:read', report: 'tenon:report', act: 'tenon:act' } as const;
