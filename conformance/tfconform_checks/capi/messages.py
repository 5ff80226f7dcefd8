"""Protobuf messages that only checks of the C API read or write, with the fields that they use."""

from tfconform.binding import protos  # noqa: F401 (defines the messages that these refer to)
from tfconform.binding.schema import define, message

define("""
message NodeType { int32 type_id = 1; repeated NodeType args = 2; }
message TypedNode { NodeType full_type = 7; }
message ResourceShape { TensorShapeProto shape = 1; int32 dtype = 2; }
message ResourceShapes { bool is_set = 1; repeated ResourceShape items = 2; }
message ApiDef { string graph_op_name = 1; string summary = 7; }
message HistogramProto {
    double min = 1; double max = 2; double num = 3; double sum = 4; double sum_squares = 5;
    repeated double bucket_limit = 6; repeated double bucket = 7;
}

message BundleHeader { int32 num_shards = 1; int32 endianness = 2; VersionDef version = 3; }
message SliceExtent { int64 start = 1; oneof int64 length = 2; }
message BundleSlice { repeated SliceExtent extent = 1; }
message BundleEntry {
    int32 dtype = 1; TensorShapeProto shape = 2; int64 offset = 4; int64 size = 5; fixed32 crc32c = 6;
    repeated BundleSlice slices = 7;
}

message MetaInfo { repeated string tags = 4; }
message SaverDef { string filename_tensor_name = 1; string restore_op_name = 3; }
message TensorInfo { string name = 1; }
message SignatureDef { map<string, TensorInfo> inputs = 1; map<string, TensorInfo> outputs = 2; }
message MetaGraphDef {
    MetaInfo meta_info_def = 1; GraphDef graph_def = 2; SaverDef saver_def = 3;
    map<string, SignatureDef> signature_def = 5;
}
message SavedModel { int64 saved_model_schema_version = 1; repeated MetaGraphDef meta_graphs = 2; }

message ExampleFloats { repeated float value = 1; }
message ExampleFeature { ExampleFloats float_list = 2; }
message ExampleFeatures { map<string, ExampleFeature> feature = 1; }
message ExampleRecord { ExampleFeatures features = 1; }
""")

ApiDef = message("ApiDef")
BundleEntry = message("BundleEntry")
BundleHeader = message("BundleHeader")
ExampleRecord = message("ExampleRecord")
HistogramProto = message("HistogramProto")
MetaGraphDef = message("MetaGraphDef")
NodeType = message("NodeType")
ResourceShapes = message("ResourceShapes")
SavedModel = message("SavedModel")
TypedNode = message("TypedNode")
