- check: capi.plugins.op_definitions.registered_as_built
  keys: [a_flag_set_to_false_stays_off]
  evidence: "on, though set to false"
  versions: "<2.22"
  reason: The four flag setters of an op definition builder ignore their argument, so false turns a flag on.

- check: capi.plugins.op_definitions.mistakes_get_a_status
  keys: [unknown type, name in use]
  evidence: RegisterAlreadyLocked
  reason: TF_RegisterOpDefinition ends the process on a bad definition, where its header promises a status.

- check: capi.plugins.kernel_attributes.read_back
  keys: [a_list_of_functions_has_a_length]
  evidence: has the length 0
  reason: TF_OpKernelConstruction_GetAttrSize gives every list of functions the length 0.

- check: capi.plugins.kernel_variables.helpers_work
  keys: [variant_callbacks_own_their_tensors]
  evidence: the deallocator ran while the memory was still in use
  versions: ">=2.22"
  reason: >-
    TF_AddNVariant and TF_ZerosLikeVariant free the tensors that their header still tells the callback to free. A
    plug-in that follows the header, as earlier releases require, crashes.

- check: capi.plugins.leaks.freed[TF_DeleteKernelBuilder]
  keys: [assertion]
  evidence: the heap grows
  reason: Deleting a kernel builder that was never registered leaks its KernelDef.

- check: capi.plugins.loading.failed_start_gets_a_status
  keys: ["*"]
  evidence: [no such hardware, pluggable_device_plugin_init]
  reason: >-
    TF_LoadPluggableDeviceLibrary aborts the process when a plug-in reports that it cannot start, where its header
    promises a status.

- check: capi.plugins.pluggable_device.runs_its_kernel
  keys: [assertion]
  evidence: stream cannot wait for itself
  versions: "2.17"
  reason: A copy between two devices of one plug-in fails, as the library makes a stream wait for itself.

- check: capi.file_system.full_directory_is_kept[ram]
  keys: [assertion]
  evidence: OK
  reason: TF_DeleteDir reports success for a ram:// directory that is not empty, and leaves its files.

- check: capi.file_system.new_file_is_truncated[ram]
  keys: [assertion]
  evidence: the file has 14
  versions: "<2.22"
  reason: TF_NewWritableFile appends to an existing ram:// file instead of truncating it.

- check: capi.cluster.servers.ended_before_it_starts[*]
  keys: [TF_DeleteServer]
  evidence: queue.num_items() == 0
  versions: "<2.20"
  sometimes: true
  reason: Deleting a server that never started fails an assertion in the gRPC that official wheels are built with.

- check: capi.cluster.servers.running_server_is_deleted
  keys: [TF_DeleteServer]
  evidence: Clean shutdown is not currently implemented
  reason: Deleting a running server aborts the process, where the header says that it is stopped and joined.

- check: capi.cluster.without_servers.cluster_is_needed
  keys: [TFE_ContextUpdateServerDef, TFE_ContextCheckAlive]
  evidence: the last C call was
  reason: Updating a context that has joined no cluster, or asking it about a worker, crashes instead of giving a status.
