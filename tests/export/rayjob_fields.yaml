# The fields of KubeRay's ray.io/v1 types, as read in ray-operator/apis/ray/v1/rayjob_types.go (commit 0057210e) and
# raycluster_types.go (017710c0). `!` marks a required field, [X] a list, {X} a map and a|b the allowed values.
# ObjectMeta and PodTemplateSpec are Kubernetes' own, and are checked against its published schema.
# Fields whose type is `object` exist, but are not described here, so the test refuses a manifest that uses one.
RayJob: {apiVersion!: ray.io/v1|, kind!: RayJob|, metadata: ObjectMeta, spec: RayJobSpec}
RayJobSpec:
  activeDeadlineSeconds: int
  backoffLimit: int
  clusterSelector: "{str}"
  deletionStrategy: object
  entrypoint: str
  entrypointNumCpus: float
  entrypointNumGpus: float
  entrypointResources: str
  jobId: str
  managedBy: str
  metadata: "{str}"
  rayClusterSpec: RayClusterSpec
  runtimeEnvYAML: str
  shutdownAfterJobFinishes: bool
  submissionMode: K8sJobMode|HTTPMode|InteractiveMode
  submitterConfig: object
  submitterPodTemplate: PodTemplateSpec
  suspend: bool
  ttlSecondsAfterFinished: int
RayClusterSpec:
  authOptions: AuthOptions
  autoscalerOptions: object
  enableInTreeAutoscaling: bool
  gcsFaultToleranceOptions: object
  headGroupSpec!: HeadGroupSpec
  headServiceAnnotations: "{str}"
  managedBy: str
  rayVersion: str
  suspend: bool
  workerGroupSpecs: "[WorkerGroupSpec]"
AuthOptions: {mode: disabled|token}
HeadGroupSpec:
  enableIngress: bool
  headService: object
  labels: "{str}"
  rayStartParams: "{str}"
  resources: "{str}"
  serviceType: str
  template!: PodTemplateSpec
WorkerGroupSpec:
  groupName!: str
  idleTimeoutSeconds: int
  labels: "{str}"
  maxReplicas!: int
  minReplicas!: int
  numOfHosts: int
  rayStartParams: "{str}"
  replicas: int
  resources: "{str}"
  scaleStrategy: object
  suspend: bool
  template!: PodTemplateSpec
