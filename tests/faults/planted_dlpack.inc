/* Faults of DLPack, as export:subject and import:subject. Part of planted.c. */

static void *faulty_export(TFE_TensorHandle *handle, TF_Status *status) {
  DLManagedTensor *managed = real_TFE_HandleToDLPack(handle, status);
  if (managed && !strcmp(subject, "lanes")) managed->dl_tensor.dtype.lanes = 2;
  if (managed && !strcmp(subject, "device")) managed->dl_tensor.device.device_id += 1;
  return managed;
}

static size_t byte_size(const DLTensor *tensor) {
  size_t size = tensor->dtype.bits / 8;
  for (int axis = 0; axis < tensor->ndim; axis++) size *= tensor->shape[axis];
  return size;
}

static bool is_beyond_tensorflow(const DLTensor *tensor) {
  double elements = 1;
  for (int axis = 0; axis < tensor->ndim; axis++) elements *= tensor->shape[axis];
  bool is_unaligned = elements > 0 && (uintptr_t)tensor->data % 64;
  return elements < 0 || elements > 1e18 || is_unaligned || tensor->dtype.lanes != 1;
}

static TFE_TensorHandle *faulty_import(void *pointer, TF_Status *status, TFE_Context *context) {
  DLManagedTensor *managed = pointer;
  DLTensor *tensor = &managed->dl_tensor;
  if (!strcmp(subject, "repaired") && is_beyond_tensorflow(tensor)) { /* no fault: what a fix would do */
    real_TF_SetStatus(status, TSL_INVALID_ARGUMENT, "Unsupported DLPack tensor");
    return NULL;
  }
  if (!strcmp(subject, "layout")) tensor->strides = NULL, tensor->byte_offset = 0;
  if (!strcmp(subject, "copy") && byte_size(tensor)) {
    tensor->data = memcpy(aligned_alloc(64, (byte_size(tensor) + 63) / 64 * 64), tensor->data, byte_size(tensor));
  }
  TFE_TensorHandle *handle = real_TFE_HandleFromDLPack(managed, status, context);
  if (handle && !strcmp(subject, "early_deleter")) real_TFE_CallDLManagedTensorDeleter(managed);
  return handle;
}

static void plant_dlpack_fault(void) {
  if (is_chosen("export", NULL)) next_TFE_HandleToDLPack = faulty_export;
  if (is_chosen("import", NULL)) next_TFE_HandleFromDLPack = faulty_import;
}
