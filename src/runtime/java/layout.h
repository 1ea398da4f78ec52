/* Where a HotSpot VM keeps what the walker needs, as the VM itself says in its VMStructs tables.
 *
 * Nothing here depends on a build, and little on a release: code asks whether a field exists. */
#pragma once

#include "native/elf/image.h"

#define PV_JAVA_MARKER "gHotSpotVMStructs"

#define PV_JAVA_ABSENT UINT64_MAX

/* Each row is a member, whether the walker can do without it, and the names that releases have for
 * it. It holds a field's offset, a static field's address, a type's size, or a flag's address. */
// clang-format off
#define PV_JAVA_FIELDS(NEEDED, OPTIONAL) \
    NEEDED(release, "Abstract_VM_Version::_s_vm_release") \
    NEEDED(major_version, "Abstract_VM_Version::_vm_major_version") \
    NEEDED(heap, "Universe::_collectedHeap") \
    NEEDED(heap_collections, "CollectedHeap::_total_collections") \
    NEEDED(call_stub_return, "StubRoutines::_call_stub_return_address") \
    OPTIONAL(code_heap, "CodeCache::_heap") \
    OPTIONAL(code_heaps, "CodeCache::_heaps") \
    NEEDED(list_length, "GrowableArrayBase::_len", "GenericGrowableArray::_len") \
    NEEDED(list_data, "GrowableArray<int>::_data") \
    NEEDED(code_heap_memory, "CodeHeap::_memory") \
    NEEDED(code_heap_map, "CodeHeap::_segmap") \
    NEEDED(code_heap_shift, "CodeHeap::_log2_segment_size") \
    NEEDED(space_start, "VirtualSpace::_low_boundary") \
    NEEDED(space_end, "VirtualSpace::_high_boundary") \
    NEEDED(block_size, "HeapBlock") \
    NEEDED(block_length, "HeapBlock::Header::_length") \
    NEEDED(block_used, "HeapBlock::Header::_used") \
    NEEDED(blob_name, "CodeBlob::_name") \
    NEEDED(blob_frame_size, "CodeBlob::_frame_size") \
    NEEDED(blob_frame_complete, "CodeBlob::_frame_complete_offset") \
    OPTIONAL(blob_code, "CodeBlob::_code_begin") \
    OPTIONAL(blob_code_offset, "CodeBlob::_code_offset") \
    NEEDED(blob_data_offset, "CodeBlob::_data_offset") \
    OPTIONAL(blob_mutable_data, "CodeBlob::_mutable_data") \
    OPTIONAL(blob_relocation_size, "CodeBlob::_relocation_size") \
    NEEDED(nmethod_size, "nmethod") \
    NEEDED(nmethod_method, "nmethod::_method", "CompiledMethod::_method") \
    NEEDED(nmethod_compile_id, "nmethod::_compile_id") \
    NEEDED(nmethod_original_pc, "nmethod::_orig_pc_offset") \
    OPTIONAL(nmethod_deopt, "CompiledMethod::_deopt_handler_begin") \
    OPTIONAL(nmethod_deopt_mh, "CompiledMethod::_deopt_mh_handler_begin") \
    OPTIONAL(nmethod_deopt_offset, "nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset") \
    OPTIONAL(nmethod_deopt_mh_offset, "nmethod::_deopt_mh_handler_offset", "nmethod::_deoptimize_mh_offset") \
    OPTIONAL(nmethod_immutable_data, "nmethod::_immutable_data") \
    OPTIONAL(nmethod_metadata_offset, "nmethod::_metadata_offset") \
    OPTIONAL(nmethod_scopes, "CompiledMethod::_scopes_data_begin") \
    OPTIONAL(nmethod_scopes_offset, "nmethod::_scopes_data_offset") \
    NEEDED(nmethod_descs_offset, "nmethod::_scopes_pcs_offset") \
    OPTIONAL(nmethod_dependencies_offset, "nmethod::_dependencies_offset") \
    OPTIONAL(nmethod_sweeper_mark, "nmethod::_stack_traversal_mark") \
    NEEDED(desc_size, "PcDesc") \
    NEEDED(desc_pc, "PcDesc::_pc_offset") \
    NEEDED(desc_scope, "PcDesc::_scope_decode_offset") \
    NEEDED(method_body, "Method::_constMethod") \
    NEEDED(body_size, "ConstMethod") \
    NEEDED(body_pool, "ConstMethod::_constants") \
    NEEDED(body_words, "ConstMethod::_constMethod_size") \
    NEEDED(body_flags, "ConstMethod::_flags", "ConstMethod::_flags._flags") \
    NEEDED(body_code_size, "ConstMethod::_code_size") \
    NEEDED(body_name, "ConstMethod::_name_index") \
    NEEDED(pool_size, "ConstantPool") \
    NEEDED(pool_cache, "ConstantPool::_cache") \
    NEEDED(pool_class, "ConstantPool::_pool_holder") \
    OPTIONAL(pool_source, "ConstantPool::_source_file_name_index") \
    OPTIONAL(class_source, "InstanceKlass::_source_file_name_index") \
    NEEDED(class_name, "Klass::_name") \
    NEEDED(symbol_length, "Symbol::_length") \
    NEEDED(symbol_body, "Symbol::_body") \
    /* The rest is for threads and their names. */ \
    OPTIONAL(first_thread, "Threads::_thread_list") \
    OPTIONAL(thread_next, "JavaThread::_next") \
    OPTIONAL(thread_list, "ThreadsSMRSupport::_java_thread_list") \
    OPTIONAL(thread_list_length, "ThreadsList::_length") \
    OPTIONAL(thread_list_data, "ThreadsList::_threads") \
    OPTIONAL(thread_os, "JavaThread::_osthread", "Thread::_osthread") \
    OPTIONAL(os_thread_id, "OSThread::_thread_id") \
    OPTIONAL(thread_anchor, "JavaThread::_anchor") \
    OPTIONAL(anchor_sp, "JavaFrameAnchor::_last_Java_sp") \
    OPTIONAL(anchor_fp, "JavaFrameAnchor::_last_Java_fp") \
    OPTIONAL(thread_object, "JavaThread::_threadObj") \
    OPTIONAL(thread_name, "NamedThread::_name") \
    OPTIONAL(handle_object, "OopHandle::_obj") \
    OPTIONAL(thread_class, "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]", \
             "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]") \
    OPTIONAL(string_class, "vmClasses::_klasses[static_cast<int>(vmClassID::String_klass_knum)]", \
             "SystemDictionary::_well_known_klasses[SystemDictionary::String_klass_knum]") \
    OPTIONAL(class_shape, "Klass::_layout_helper") \
    OPTIONAL(class_pool, "InstanceKlass::_constants") \
    OPTIONAL(class_fields, "InstanceKlass::_fields") \
    OPTIONAL(class_field_count, "InstanceKlass::_java_fields_count") \
    OPTIONAL(class_field_stream, "InstanceKlass::_fieldinfo_stream") \
    OPTIONAL(array_data, "Array<u1>::_data") \
    OPTIONAL(object_class, "oopDesc::_metadata._klass") \
    OPTIONAL(oop_base, "CompressedOops::_base", "CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base") \
    OPTIONAL(oop_shift, "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", "Universe::_narrow_oop._shift") \
    OPTIONAL(class_base, "CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base", "Universe::_narrow_klass._base") \
    OPTIONAL(class_shift, "CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift", "Universe::_narrow_klass._shift") \
    OPTIONAL(shifted_z_pointers, "ZGlobalsForVMStructs::_ZPointerLoadShift") \
    NEEDED(flags, "JVMFlag::flags", "Flag::flags") \
    NEEDED(flag_count, "JVMFlag::numFlags", "Flag::numFlags") \
    NEEDED(flag_size, "JVMFlag", "Flag") \
    NEEDED(flag_name, "JVMFlag::_name", "Flag::_name") \
    NEEDED(flag_value, "JVMFlag::_addr", "Flag::_addr") \
    OPTIONAL(compresses_oops, "UseCompressedOops") \
    OPTIONAL(compresses_classes, "UseCompressedClassPointers") \
    OPTIONAL(has_compact_headers, "UseCompactObjectHeaders") \
    OPTIONAL(uses_z, "UseZGC") \
    OPTIONAL(has_z_generations, "ZGenerational") \
    OPTIONAL(uses_shenandoah, "UseShenandoahGC") \
    OPTIONAL(uses_cms, "UseConcMarkSweepGC")
// clang-format on

struct pv_java_layout {
#define PV_JAVA_MEMBER(member, ...) uint64_t member;
    PV_JAVA_FIELDS(PV_JAVA_MEMBER, PV_JAVA_MEMBER)
#undef PV_JAVA_MEMBER
};

static inline bool pv_java_has(uint64_t member)
{
    return member != PV_JAVA_ABSENT;
}

/* False if a member that is needed is absent. The others are still filled in. */
bool pv_java_layout_read(const struct pv_image *image, struct pv_java_layout *layout);

/* Takes one of the layout's flags, which is off if it is absent. */
bool pv_java_flag_is_on(struct pv_process *process, uint64_t flag);
