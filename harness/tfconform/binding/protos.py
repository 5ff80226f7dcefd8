"""The messages that the binding itself needs, with the fields that the suite uses."""

from tfconform.binding.schema import define, message

define("""
message Dim { int64 size = 1; string name = 2; }
message TensorShapeProto { repeated Dim dim = 2; bool unknown_rank = 3; }
message TensorProto {
    int32 dtype = 1; TensorShapeProto tensor_shape = 2; bytes tensor_content = 4;
    repeated float float_val = 5; repeated double double_val = 6; repeated int32 int_val = 7;
    repeated bytes string_val = 8; repeated int64 int64_val = 10; repeated bool bool_val = 11;
}
message ListValue {
    repeated bytes s = 2; repeated int64 i = 3; repeated float f = 4; repeated bool b = 5;
    repeated int32 type = 6; repeated TensorShapeProto shape = 7; repeated TensorProto tensor = 8;
    repeated NameAttrList func = 9;
}
message AttrValue {
    oneof ListValue list = 1; oneof bytes s = 2; oneof int64 i = 3; oneof float f = 4; oneof bool b = 5;
    oneof int32 type = 6; oneof TensorShapeProto shape = 7; oneof TensorProto tensor = 8;
    oneof string placeholder = 9; oneof NameAttrList func = 10;
}
message NameAttrList { string name = 1; map<string, AttrValue> attr = 2; }

message ArgDef {
    string name = 1; string description = 2; int32 type = 3; string type_attr = 4; string number_attr = 5;
    string type_list_attr = 6; bool is_ref = 16;
}
message AttrDef {
    string name = 1; string type = 2; AttrValue default_value = 3; string description = 4;
    bool has_minimum = 5; int64 minimum = 6; AttrValue allowed_values = 7;
}
message OpDeprecation { int32 version = 1; string explanation = 2; }
message OpDef {
    string name = 1; repeated ArgDef input_arg = 2; repeated ArgDef output_arg = 3; repeated AttrDef attr = 4;
    string summary = 5; string description = 6; OpDeprecation deprecation = 8; bool is_aggregate = 16;
    bool is_stateful = 17; bool is_commutative = 18; bool allows_uninitialized_input = 19;
    repeated string control_output = 20;
}
message OpList { repeated OpDef op = 1; }
message AttrConstraint { string name = 1; AttrValue allowed_values = 2; }
message KernelDef {
    string op = 1; string device_type = 2; repeated AttrConstraint constraint = 3;
    repeated string host_memory_arg = 4; string label = 5; int32 priority = 6;
}
message KernelList { repeated KernelDef kernel = 1; }

message NodeDef {
    string name = 1; string op = 2; repeated string input = 3; string device = 4;
    map<string, AttrValue> attr = 5;
}
message ArgAttrs { map<string, AttrValue> attr = 1; }
message FunctionDef {
    OpDef signature = 1; repeated NodeDef node_def = 3; map<string, string> ret = 4;
    map<string, AttrValue> attr = 5; map<string, string> control_ret = 6; map<uint32, ArgAttrs> arg_attr = 7;
}
message GradientDef { string function_name = 1; string gradient_func = 2; }
message FunctionDefLibrary { repeated FunctionDef function = 1; repeated GradientDef gradient = 2; }
message VersionDef { int32 producer = 1; int32 min_consumer = 2; repeated int32 bad_consumers = 3; }
message GraphDef { repeated NodeDef node = 1; FunctionDefLibrary library = 2; VersionDef versions = 4; }

message OptimizerOptions {
    bool do_common_subexpression_elimination = 1; bool do_constant_folding = 2; int32 opt_level = 3;
    int32 global_jit_level = 5; bool cpu_global_jit = 7;
}
message RewriterConfig {
    int32 constant_folding = 3; int32 min_graph_nodes = 17; bool disable_meta_optimizer = 19;
    int32 use_plugin_optimizers = 28;
}
message GraphOptions {
    OptimizerOptions optimizer_options = 3; bool infer_shapes = 5; bool place_pruned_graph = 6;
    RewriterConfig rewrite_options = 10;
}
message GPUOptions { bool allow_growth = 4; }
message ConfigProto {
    map<string, int32> device_count = 1; int32 intra_op_parallelism_threads = 2;
    int32 inter_op_parallelism_threads = 5; GPUOptions gpu_options = 6; bool allow_soft_placement = 7;
    bool log_device_placement = 8; bool use_per_session_threads = 9; GraphOptions graph_options = 10;
    int64 operation_timeout_in_ms = 11; bool isolate_session_state = 15;
}
message RunOptions { int32 trace_level = 1; int64 timeout_in_ms = 2; bool output_partition_graphs = 5; }
message NodeExecStats { string node_name = 1; }
message DeviceStepStats { string device = 1; repeated NodeExecStats node_stats = 2; }
message StepStats { repeated DeviceStepStats dev_stats = 1; }
message FunctionGraphs {
    repeated GraphDef partition_graphs = 1; GraphDef pre_optimization_graph = 2;
    GraphDef post_optimization_graph = 3;
}
message RunMetadata {
    StepStats step_stats = 1; repeated GraphDef partition_graphs = 3;
    repeated FunctionGraphs function_graphs = 4;
}
""")

AttrValue = message("AttrValue")
ConfigProto = message("ConfigProto")
FunctionDef = message("FunctionDef")
GraphDef = message("GraphDef")
KernelList = message("KernelList")
NameAttrList = message("NameAttrList")
NodeDef = message("NodeDef")
OpDef = message("OpDef")
OpList = message("OpList")
RunMetadata = message("RunMetadata")
RunOptions = message("RunOptions")
TensorProto = message("TensorProto")
TensorShapeProto = message("TensorShapeProto")
VersionDef = message("VersionDef")
