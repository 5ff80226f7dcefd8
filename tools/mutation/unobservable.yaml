# Faults that no caller of the C API could notice, each with the reason. A fault that a check could catch
# does not belong here: strengthen the suite instead.

swallow:TF_SetAttrTensor: &never-fails Its status is OK for any argument.
swallow:TF_SetAttrTensorList: *never-fails
swallow:TF_GraphGetFunctions: *never-fails
swallow:TF_DeleteSession: *never-fails
swallow:TF_DeleteDeprecatedSession: *never-fails
swallow:TF_ApiDefMapGet: *never-fails
swallow:TF_GetAllRegisteredKernels: *never-fails
swallow:TF_GetRegisteredKernelsForOp: *never-fails
swallow:TF_ClearAttr: *never-fails
swallow:TFE_NewTensorHandle: *never-fails
swallow:TFE_NewTensorHandleFromScalar: *never-fails
swallow:TFE_NewTensorHandleFromTensor: *never-fails
swallow:TFE_ContextListDevices: *never-fails
swallow:TFE_OpGetName: *never-fails
swallow:TFE_OpGetContext: *never-fails
swallow:TFE_OpGetDevice: *never-fails
swallow:TFE_OpAddInput: *never-fails
swallow:TFE_OpGetFlatInputCount: *never-fails
swallow:TFE_OpGetFlatInput: *never-fails
swallow:TFE_OpSetAttrTensor: *never-fails
swallow:TFE_OpSetCancellationManager: *never-fails
swallow:TFE_ContextSetSoftDevicePlacement: *never-fails
swallow:TFE_ContextSetLogDevicePlacement: *never-fails
swallow:TFE_ContextSetRunEagerOpAsFunction: *never-fails
swallow:TFE_ContextSetJitCompileRewrite: *never-fails
swallow:TF_OutputListSetNumOutputs: *never-fails
swallow:TF_OutputListPushBack: *never-fails
swallow:TF_CreateAbstractTensorFromEagerTensor: *never-fails
swallow:TF_ShapeInferenceContextSetUnknownShape: *never-fails
swallow:TF_ShapeInferenceContextConcatenateShapes: *never-fails
swallow:TF_RegisterKernelBuilder: *never-fails
swallow:TF_OpKernelConstruction_HasAttr: *never-fails
swallow:TF_MaybeLockVariableInputMutexesInOrder: *never-fails
swallow:TF_GetNodesToPreserveListSize: *never-fails
swallow:TF_GetFetchNodesListSize: *never-fails
swallow:TF_GetInputPropertiesListSize: *never-fails
swallow:TF_GetOutputPropertiesListSize: *never-fails

swallow:TFE_MonitoringNewCounter0: &any-name A taken name replaces the earlier metric, so making one cannot fail.
swallow:TFE_MonitoringNewCounter1: *any-name
swallow:TFE_MonitoringNewCounter2: *any-name
swallow:TFE_MonitoringNewIntGauge0: *any-name
swallow:TFE_MonitoringNewIntGauge1: *any-name
swallow:TFE_MonitoringNewIntGauge2: *any-name
swallow:TFE_MonitoringNewBoolGauge0: *any-name
swallow:TFE_MonitoringNewBoolGauge1: *any-name
swallow:TFE_MonitoringNewBoolGauge2: *any-name
swallow:TFE_MonitoringNewStringGauge0: *any-name
swallow:TFE_MonitoringNewStringGauge1: *any-name
swallow:TFE_MonitoringNewStringGauge2: *any-name
swallow:TFE_MonitoringNewStringGauge3: *any-name
swallow:TFE_MonitoringNewStringGauge4: *any-name
swallow:TFE_MonitoringNewSampler0: *any-name
swallow:TFE_MonitoringNewSampler1: *any-name
swallow:TFE_MonitoringNewSampler2: *any-name

swallow:TF_CreateFunction: It fails only with no tracer, and loading the library selects one.
swallow:TFE_TensorHandleGetStatus: Only a handle of TFRT carries an error, and no open-source build has TFRT.
drop:TFE_GetExecutedOpNames: &no-tfrt Without TFRT it gives no names and no error.
swallow:TFE_GetExecutedOpNames: *no-tfrt
leak:TF_DeleteShapeAndTypeListArray: No C function returns the C++ array that it frees.
wrong:TFE_CancellationManagerGetToken: A token is opaque, and the changed ones are still distinct.
wrong:TF_NowNanos: &clock-tick One unit is less than the call takes.
wrong:TF_NowMicros: *clock-tick
drop:TF_InitMain: It changes nothing that the C API shows in open-source builds.
swallow:TF_RegisterOpDefinition: It never sets an error; a bad definition ends the process.
swallow:TF_OpKernelConstruction_GetNodeDef: It fails only for a node of over 2 GB.
swallow:TF_AssignVariable: &in-context It reports errors to the kernel's context, never in its status.
swallow:TF_AssignRefVariable: *in-context
swallow:TF_AssignUpdateVariable: *in-context
ignore:Conv2D.use_cudnn_on_gpu: It changes no value, and a CPU ignores it.
