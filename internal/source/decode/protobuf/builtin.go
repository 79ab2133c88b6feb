package protobuf

import (
	"google.golang.org/genproto/googleapis/type/calendarperiod"
	"google.golang.org/genproto/googleapis/type/color"
	"google.golang.org/genproto/googleapis/type/date"
	"google.golang.org/genproto/googleapis/type/datetime"
	"google.golang.org/genproto/googleapis/type/dayofweek"
	"google.golang.org/genproto/googleapis/type/decimal"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/genproto/googleapis/type/fraction"
	"google.golang.org/genproto/googleapis/type/interval"
	"google.golang.org/genproto/googleapis/type/latlng"
	"google.golang.org/genproto/googleapis/type/money"
	"google.golang.org/genproto/googleapis/type/month"
	"google.golang.org/genproto/googleapis/type/phone_number"
	"google.golang.org/genproto/googleapis/type/postaladdress"
	"google.golang.org/genproto/googleapis/type/quaternion"
	"google.golang.org/genproto/googleapis/type/timeofday"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/typepb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Confluent's serializers register no reference for the imports in googleFiles and confluentFiles.
// A golden test pins their fields, so that no new version of a library changes a message's JSON.
var googleFiles = []protoreflect.FileDescriptor{
	anypb.File_google_protobuf_any_proto,
	apipb.File_google_protobuf_api_proto,
	descriptorpb.File_google_protobuf_descriptor_proto,
	durationpb.File_google_protobuf_duration_proto,
	emptypb.File_google_protobuf_empty_proto,
	fieldmaskpb.File_google_protobuf_field_mask_proto,
	sourcecontextpb.File_google_protobuf_source_context_proto,
	structpb.File_google_protobuf_struct_proto,
	timestamppb.File_google_protobuf_timestamp_proto,
	typepb.File_google_protobuf_type_proto,
	wrapperspb.File_google_protobuf_wrappers_proto,
	calendarperiod.File_google_type_calendar_period_proto,
	color.File_google_type_color_proto,
	date.File_google_type_date_proto,
	datetime.File_google_type_datetime_proto,
	dayofweek.File_google_type_dayofweek_proto,
	decimal.File_google_type_decimal_proto,
	expr.File_google_type_expr_proto,
	fraction.File_google_type_fraction_proto,
	interval.File_google_type_interval_proto,
	latlng.File_google_type_latlng_proto,
	money.File_google_type_money_proto,
	month.File_google_type_month_proto,
	phone_number.File_google_type_phone_number_proto,
	postaladdress.File_google_type_postal_address_proto,
	quaternion.File_google_type_quaternion_proto,
	timeofday.File_google_type_timeofday_proto,
}

var confluentFiles = map[string]string{
	// This file only declares options, and those are not read.
	"confluent/meta.proto": `syntax = "proto3"; package confluent;`,
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type;
		message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/types/decimal.proto": `syntax = "proto3"; import public "confluent/type/decimal.proto";`,
	"confluent/type/variant.proto": `syntax = "proto3"; package confluent.type;
		message Variant { bytes metadata = 1; bytes value = 2; }`,
}
