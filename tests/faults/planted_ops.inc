/* Faults of one op, which is the subject. Part of planted.c. */

/* The op being built on this thread is the subject. Attributes are set before the next op is begun. */
static __thread bool building_subject;

static const char *begin_op(const char *name) {
  building_subject = !strcmp(name, subject);
  if (!building_subject || strcmp(kind, "twin")) return name;
  took_effect();
  return detail;
}

static TFE_Op *watched_new_op(TFE_Context *context, const char *name, TF_Status *status) {
  return real_TFE_NewOp(context, begin_op(name), status);
}

static void watched_reset(TFE_Op *op, const char *name, const char *device, TF_Status *status) {
  real_TFE_OpReset(op, begin_op(name), device, status);
}

static TF_OperationDescription *watched_new_operation(TF_Graph *graph, const char *type, const char *name) {
  return real_TF_NewOperation(graph, begin_op(type), name);
}

static bool is_subject(TFE_Op *op) {
  TF_Status *status = real_TF_NewStatus();
  bool matches = !strcmp(real_TFE_OpGetName(op, status), subject);
  real_TF_DeleteStatus(status);
  return matches;
}

/* ignore:Op.attr. The binding sets every attribute as a serialised message. */

static bool is_ignored(const char *attr) {
  if (!building_subject || strcmp(attr, detail)) return false;
  took_effect();
  return true;
}

static void ignoring_eager_attr(const TFE_Op *op, const char *attr, const void *value, size_t size,
                                TF_Status *status) {
  if (!is_ignored(attr)) real_TFE_OpSetAttrValueProto(op, attr, value, size, status);
}

static void ignoring_graph_attr(TF_OperationDescription *node, const char *attr, const void *value,
                                size_t size, TF_Status *status) {
  if (!is_ignored(attr)) real_TF_SetAttrValueProto(node, attr, value, size, status);
}

/* Faults of eager execution. */

/* Changes the last element of a float32 result that 0.1% makes a difference to; or its last zero. */
static void skew(TFE_TensorHandle *result, bool a_zero) {
  if (real_TFE_TensorHandleDataType(result) != TF_FLOAT) return;
  TF_Status *status = real_TF_NewStatus();
  TF_Tensor *tensor = real_TFE_TensorHandleResolve(result, status); /* shares the handle's buffer */
  float *values = tensor ? real_TF_TensorData(tensor) : NULL;
  for (int64_t index = tensor ? real_TF_TensorElementCount(tensor) : 0; index--;) {
    if (a_zero ? values[index] == 0 : isnormal(values[index])) {
      values[index] = a_zero ? 1 : values[index] * 1.001f;
      took_effect();
      break;
    }
  }
  real_TF_DeleteTensor(tensor);
  real_TF_DeleteStatus(status);
}

static void faulty_execute(TFE_Op *op, TFE_TensorHandle **results, int *count, TF_Status *status) {
  if (!is_subject(op)) return real_TFE_Execute(op, results, count, status);
  if (!strcmp(kind, "crash")) raise(SIGSEGV);
  while (!strcmp(kind, "hang")) pause();
  if (!strcmp(kind, "scribble")) skew(real_TFE_OpGetFlatInput(op, 0, status), false);
  if (!strcmp(kind, "no_kernel")) {
    char message[200];
    snprintf(message, sizeof message, "Could not find device for node: {{node %s}} = %s[]", subject, subject);
    return real_TF_SetStatus(status, TSL_NOT_FOUND, message);
  }

  real_TFE_Execute(op, results, count, status);
  if (is_ok(status)) {
    if (*count && (!strcmp(kind, "skew") || !strcmp(kind, "dirty"))) skew(results[0], !strcmp(kind, "dirty"));
  } else if (!strcmp(kind, "code")) {
    real_TF_SetStatus(status, TSL_INTERNAL, strdup(real_TF_Message(status)));
  } else if (!strcmp(kind, "vague")) {
    real_TF_SetStatus(status, real_TF_GetCode(status), "Bad input");
  }
}

/* dimension:Op adds 1 to the last known size that is inferred for it, and forget:Op makes it unknown. */

static void spoil(int64_t *dims, int rank) {
  while (rank-- > 0) {
    if (dims[rank] >= 0) {
      dims[rank] = strcmp(kind, "forget") ? dims[rank] + 1 : -1;
      return took_effect();
    }
  }
}

static void faulty_graph_shape(TF_Graph *graph, TF_Output output, int64_t *dims, int rank, TF_Status *status) {
  real_TF_GraphGetTensorShape(graph, output, dims, rank, status);
  if (is_ok(status) && !strcmp(real_TF_OperationOpType(output.oper), subject)) spoil(dims, rank);
}

static void faulty_infer_shapes(TFE_Op *op, TF_ShapeAndTypeList *shapes, TF_Tensor **values,
                                TF_ShapeAndTypeList *values_as_shapes, TF_ShapeAndTypeList **resources,
                                TF_ShapeAndTypeList **results, TF_ShapeAndTypeList ***result_resources,
                                TF_Status *status) {
  real_TFE_InferShapes(op, shapes, values, values_as_shapes, resources, results, result_resources, status);
  if (is_ok(status) && is_subject(op) && (*results)->num_items) {
    spoil((*results)->items[0].dims, (*results)->items[0].num_dims);
  }
}

/* no_kernel:Op. A KernelList is a run of length-prefixed KernelDefs, each starting with its op's name. */

static TF_Buffer *without_subject(TF_Buffer *list) {
  uint8_t *next = (uint8_t *)list->data, *kept = next, *end = next + list->length;
  while (next < end) {
    uint8_t *start = next++;
    size_t size = 0;
    for (int shift = 0, more = 1; more; shift += 7, more = *next++ & 0x80) size |= (size_t)(*next & 0x7f) << shift;
    bool matches = next[1] == strlen(subject) && !memcmp(next + 2, subject, next[1]);
    next += size;
    if (!matches) kept = (uint8_t *)memmove(kept, start, next - start) + (next - start);
  }
  list->length = kept - (uint8_t *)list->data;
  return list;
}

static TF_Buffer *fewer_kernels(TF_Status *status) {
  return without_subject(real_TF_GetAllRegisteredKernels(status));
}

static TF_Buffer *fewer_kernels_for_op(const char *op, TF_Status *status) {
  return without_subject(real_TF_GetRegisteredKernelsForOp(op, status));
}

static void plant_op_fault(void) {
  if (is_chosen("twin", NULL) || is_chosen("ignore", NULL)) { /* twin:Op.Other runs Other in its place */
    next_TFE_NewOp = watched_new_op;
    next_TFE_OpReset = watched_reset;
    next_TF_NewOperation = watched_new_operation;
  }
  if (is_chosen("ignore", NULL)) {
    next_TFE_OpSetAttrValueProto = ignoring_eager_attr;
    next_TF_SetAttrValueProto = ignoring_graph_attr;
  }
  const char *of_execution[] = {"skew", "dirty", "scribble", "code", "vague", "crash", "hang", "no_kernel"};
  for (size_t index = 0; index < sizeof of_execution / sizeof *of_execution; index++) {
    if (is_chosen(of_execution[index], NULL)) next_TFE_Execute = faulty_execute;
  }
  if (is_chosen("dimension", NULL) || is_chosen("forget", NULL)) {
    next_TF_GraphGetTensorShape = faulty_graph_shape;
    next_TFE_InferShapes = faulty_infer_shapes;
  }
  if (is_chosen("no_kernel", NULL)) {
    next_TF_GetAllRegisteredKernels = fewer_kernels;
    next_TF_GetRegisteredKernelsForOp = fewer_kernels_for_op;
  }
}
