//! Bindings to the functions of LLVM's C API that are used, resolved at run time.

#![expect(non_snake_case, reason = "the names are LLVM's, less their prefix")]

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

/// Any of LLVM's opaque references.
pub(super) type Ref = *mut c_void;
type Bool = c_int;
type Text = *const c_char;
type OwnedText = *mut c_char;

static API: OnceLock<Api> = OnceLock::new();

macro_rules! api {
    ($($(#[$only:meta])? $name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?;)*) => {
        struct Api {
            $($(#[$only])? $name: unsafe extern "C" fn($($ty),*) $(-> $result)?,)*
        }

        /// Finds every function, or names the first that is missing.
        pub(super) fn bind(library: &'static libloading::Library) -> Result<(), &'static str> {
            let api = Api {$(
                $(#[$only])?
                $name: {
                    let name = concat!("LLVM", stringify!($name));
                    // SAFETY: the signature is that of `llvm-c`, and the library is never unloaded.
                    *unsafe { library.get(name.as_bytes()) }.map_err(|_| name)?
                },
            )*};
            API.get_or_init(|| api);
            Ok(())
        }

        $(
            $(#[$only])?
            #[allow(clippy::too_many_arguments)]
            pub(super) unsafe fn $name($($argument: $ty),*) $(-> $result)? {
                let api = API.get().expect("LLVM is loaded before it is used");
                // SAFETY: the caller keeps the C function's contract.
                unsafe { (api.$name)($($argument),*) }
            }
        )*
    };
}

api! {
    ParseCommandLineOptions(count: c_int, arguments: *const Text, overview: Text);
    InstallFatalErrorHandler(handler: extern "C" fn(Text));
    DisposeMessage(text: OwnedText);
    GetErrorMessage(error: Ref) -> OwnedText;
    DisposeErrorMessage(text: OwnedText);

    ContextCreate() -> Ref;
    ContextDispose(context: Ref);
    ContextSetDiscardValueNames(context: Ref, discard: Bool);
    ContextSetDiagnosticHandler(context: Ref, handler: extern "C" fn(Ref, Ref), data: Ref);
    GetDiagInfoDescription(info: Ref) -> OwnedText;
    GetDiagInfoSeverity(info: Ref) -> c_int;

    CreateMemoryBufferWithMemoryRange(data: Text, len: usize, name: Text, nul: Bool) -> Ref;
    CreateMemoryBufferWithMemoryRangeCopy(data: Text, len: usize, name: Text) -> Ref;
    GetBufferStart(buffer: Ref) -> Text;
    GetBufferSize(buffer: Ref) -> usize;
    DisposeMemoryBuffer(buffer: Ref);

    ModuleCreateWithNameInContext(name: Text, context: Ref) -> Ref;
    GetBitcodeModuleInContext2(context: Ref, buffer: Ref, module: *mut Ref) -> Bool;
    ParseIRInContext(context: Ref, buffer: Ref, module: *mut Ref, error: *mut OwnedText) -> Bool;
    WriteBitcodeToMemoryBuffer(module: Ref) -> Ref;
    PrintModuleToString(module: Ref) -> OwnedText;
    CloneModule(module: Ref) -> Ref;
    DisposeModule(module: Ref);
    LinkModules2(into: Ref, from: Ref) -> Bool;
    VerifyModule(module: Ref, action: c_int, error: *mut OwnedText) -> Bool;
    StripModuleDebugInfo(module: Ref) -> Bool;
    GetModuleFlag(module: Ref, key: Text, len: usize) -> Ref;
    AddModuleFlag(module: Ref, behaviour: c_int, key: Text, len: usize, value: Ref);
    SetTarget(module: Ref, triple: Text);
    SetModuleInlineAsm2(module: Ref, text: Text, len: usize);
    GetModuleDataLayout(module: Ref) -> Ref;
    SetModuleDataLayout(module: Ref, layout: Ref);
    GetFirstFunction(module: Ref) -> Ref;
    GetNextFunction(function: Ref) -> Ref;
    GetFirstGlobal(module: Ref) -> Ref;
    GetNextGlobal(global: Ref) -> Ref;
    GetFirstGlobalAlias(module: Ref) -> Ref;
    GetNextGlobalAlias(alias: Ref) -> Ref;
    GetNamedFunctionWithLength(module: Ref, name: Text, len: usize) -> Ref;
    GetNamedGlobalWithLength(module: Ref, name: Text, len: usize) -> Ref;
    AddFunction(module: Ref, name: Text, ty: Ref) -> Ref;
    AddGlobalInAddressSpace(module: Ref, ty: Ref, name: Text, space: c_uint) -> Ref;
    LookupIntrinsicID(name: Text, len: usize) -> c_uint;
    GetIntrinsicDeclaration(module: Ref, id: c_uint, types: *const Ref, count: usize) -> Ref;

    CreatePassBuilderOptions() -> Ref;
    DisposePassBuilderOptions(options: Ref);
    PassBuilderOptionsSetLoopInterleaving(options: Ref, on: Bool);
    RunPasses(module: Ref, passes: Text, machine: Ref, options: Ref) -> Ref;

    InitializeNVPTXTargetInfo();
    InitializeNVPTXTarget();
    InitializeNVPTXTargetMC();
    InitializeNVPTXAsmPrinter();
    InitializeX86TargetInfo();
    InitializeX86Target();
    InitializeX86TargetMC();
    InitializeX86AsmPrinter();
    InitializeAArch64TargetInfo();
    InitializeAArch64Target();
    InitializeAArch64TargetMC();
    InitializeAArch64AsmPrinter();
    GetTargetFromTriple(triple: Text, target: *mut Ref, error: *mut OwnedText) -> Bool;
    CreateTargetMachineOptions() -> Ref;
    DisposeTargetMachineOptions(options: Ref);
    TargetMachineOptionsSetCPU(options: Ref, cpu: Text);
    TargetMachineOptionsSetFeatures(options: Ref, features: Text);
    TargetMachineOptionsSetABI(options: Ref, abi: Text);
    TargetMachineOptionsSetCodeGenOptLevel(options: Ref, level: c_int);
    TargetMachineOptionsSetRelocMode(options: Ref, mode: c_int);
    CreateTargetMachineWithOptions(target: Ref, triple: Text, options: Ref) -> Ref;
    DisposeTargetMachine(machine: Ref);
    CreateTargetDataLayout(machine: Ref) -> Ref;
    DisposeTargetData(layout: Ref);
    TargetMachineEmitToMemoryBuffer(
        machine: Ref, module: Ref, kind: c_int, error: *mut OwnedText, buffer: *mut Ref
    ) -> Bool;
    ABISizeOfType(layout: Ref, ty: Ref) -> u64;
    StoreSizeOfType(layout: Ref, ty: Ref) -> u64;
    SizeOfTypeInBits(layout: Ref, ty: Ref) -> u64;
    OffsetOfElement(layout: Ref, ty: Ref, index: c_uint) -> u64;

    #[cfg(test)] SetDataLayout(module: Ref, layout: Text);
    #[cfg(test)] CreateJITCompilerForModule(
        engine: *mut Ref, module: Ref, level: c_uint, error: *mut OwnedText
    ) -> Bool;
    #[cfg(test)] GetFunctionAddress(engine: Ref, name: Text) -> u64;
    #[cfg(test)] DisposeExecutionEngine(engine: Ref);

    VoidTypeInContext(context: Ref) -> Ref;
    IntTypeInContext(context: Ref, bits: c_uint) -> Ref;
    FloatTypeInContext(context: Ref) -> Ref;
    DoubleTypeInContext(context: Ref) -> Ref;
    PointerTypeInContext(context: Ref, space: c_uint) -> Ref;
    StructTypeInContext(context: Ref, fields: *const Ref, count: c_uint, packed: Bool) -> Ref;
    ArrayType2(element: Ref, count: u64) -> Ref;
    VectorType(element: Ref, count: c_uint) -> Ref;
    FunctionType(result: Ref, parameters: *const Ref, count: c_uint, variadic: Bool) -> Ref;
    GetTypeKind(ty: Ref) -> c_int;
    GetIntTypeWidth(ty: Ref) -> c_uint;
    GetPointerAddressSpace(ty: Ref) -> c_uint;
    GetElementType(ty: Ref) -> Ref;
    GetArrayLength2(ty: Ref) -> u64;
    GetVectorSize(ty: Ref) -> c_uint;
    CountStructElementTypes(ty: Ref) -> c_uint;
    StructGetTypeAtIndex(ty: Ref, index: c_uint) -> Ref;
    GetReturnType(ty: Ref) -> Ref;
    CountParamTypes(ty: Ref) -> c_uint;
    GetParamTypes(ty: Ref, into: *mut Ref);
    PrintTypeToString(ty: Ref) -> OwnedText;

    TypeOf(value: Ref) -> Ref;
    GetValueKind(value: Ref) -> c_int;
    GetValueName2(value: Ref, len: *mut usize) -> Text;
    SetValueName2(value: Ref, name: Text, len: usize);
    PrintValueToString(value: Ref) -> OwnedText;
    ReplaceAllUsesWith(old: Ref, new: Ref);
    GetFirstUse(value: Ref) -> Ref;
    GetNextUse(used: Ref) -> Ref;
    GetUser(used: Ref) -> Ref;
    IsAUser(value: Ref) -> Ref;
    IsAInstruction(value: Ref) -> Ref;
    IsACallInst(value: Ref) -> Ref;
    IsAConstantDataArray(value: Ref) -> Ref;
    IsConstant(value: Ref) -> Bool;
    GetNumOperands(value: Ref) -> c_int;
    GetOperand(value: Ref, index: c_uint) -> Ref;
    SetOperand(value: Ref, index: c_uint, operand: Ref);
    GetAlignment(value: Ref) -> c_uint;
    SetAlignment(value: Ref, bytes: c_uint);
    GetInlineAsmAsmString(assembly: Ref, len: *mut usize) -> Text;
    GetInlineAsmConstraintString(assembly: Ref, len: *mut usize) -> Text;
    GetInlineAsm(
        ty: Ref, text: Text, text_len: usize, constraints: Text, constraints_len: usize,
        effects: Bool, align_stack: Bool, dialect: c_int, throws: Bool
    ) -> Ref;

    ConstNull(ty: Ref) -> Ref;
    ConstVector(lanes: *const Ref, count: c_uint) -> Ref;
    ConstStringInContext2(context: Ref, bytes: Text, len: usize, without_null: Bool) -> Ref;
    ConstNamedStruct(ty: Ref, fields: *const Ref, count: c_uint) -> Ref;
    ConstStructInContext(context: Ref, fields: *const Ref, count: c_uint, packed: Bool) -> Ref;
    GetPoison(ty: Ref) -> Ref;
    ConstIntOfArbitraryPrecision(ty: Ref, count: c_uint, words: *const u64) -> Ref;
    ConstBitCast(value: Ref, ty: Ref) -> Ref;
    ConstIntGetZExtValue(value: Ref) -> u64;
    ConstIntGetSExtValue(value: Ref) -> i64;
    GetConstOpcode(value: Ref) -> c_int;
    GetAggregateElement(value: Ref, index: c_uint) -> Ref;
    IsConstantString(value: Ref) -> Bool;
    GetAsString(value: Ref, len: *mut usize) -> Text;

    IsDeclaration(global: Ref) -> Bool;
    GetLinkage(global: Ref) -> c_int;
    SetLinkage(global: Ref, linkage: c_int);
    SetVisibility(global: Ref, visibility: c_int);
    SetComdat(global: Ref, comdat: Ref);
    GlobalGetValueType(global: Ref) -> Ref;
    GetInitializer(global: Ref) -> Ref;
    SetInitializer(global: Ref, contents: Ref);
    IsGlobalConstant(global: Ref) -> Bool;
    SetGlobalConstant(global: Ref, is_constant: Bool);
    IsThreadLocal(global: Ref) -> Bool;
    DeleteGlobal(global: Ref);
    DeleteFunction(function: Ref);
    CountParams(function: Ref) -> c_uint;
    GetParam(function: Ref, index: c_uint) -> Ref;
    GetParamParent(parameter: Ref) -> Ref;
    SetPersonalityFn(function: Ref, personality: Ref);
    GetFunctionCallConv(function: Ref) -> c_uint;
    SetFunctionCallConv(function: Ref, convention: c_uint);
    GetEnumAttributeKindForName(name: Text, len: usize) -> c_uint;
    CreateEnumAttribute(context: Ref, kind: c_uint, value: u64) -> Ref;
    CreateStringAttribute(context: Ref, key: Text, key_len: c_uint, value: Text, len: c_uint) -> Ref;
    AddAttributeAtIndex(function: Ref, index: c_uint, attribute: Ref);
    GetEnumAttributeAtIndex(function: Ref, index: c_uint, kind: c_uint) -> Ref;
    GetCallSiteAttributeCount(call: Ref, index: c_uint) -> c_uint;
    GetCallSiteAttributes(call: Ref, index: c_uint, into: *mut Ref);
    AddCallSiteAttribute(call: Ref, index: c_uint, attribute: Ref);
    GetInstructionCallConv(call: Ref) -> c_uint;
    SetInstructionCallConv(call: Ref, convention: c_uint);
    GetAttributeCountAtIndex(function: Ref, index: c_uint) -> c_uint;
    GetAttributesAtIndex(function: Ref, index: c_uint, into: *mut Ref);
    IsStringAttribute(attribute: Ref) -> Bool;
    GetStringAttributeKind(attribute: Ref, len: *mut c_uint) -> Text;
    RemoveEnumAttributeAtIndex(function: Ref, index: c_uint, kind: c_uint);
    RemoveStringAttributeAtIndex(function: Ref, index: c_uint, key: Text, len: c_uint);
    GetCallSiteEnumAttribute(call: Ref, index: c_uint, kind: c_uint) -> Ref;
    GetEnumAttributeValue(attribute: Ref) -> u64;
    GetTypeAttributeValue(attribute: Ref) -> Ref;
    RemoveCallSiteEnumAttribute(call: Ref, index: c_uint, kind: c_uint);

    GetFirstBasicBlock(function: Ref) -> Ref;
    GetNextBasicBlock(block: Ref) -> Ref;
    AppendBasicBlockInContext(context: Ref, function: Ref, name: Text) -> Ref;
    InsertBasicBlockInContext(context: Ref, before: Ref, name: Text) -> Ref;
    GetBasicBlockParent(block: Ref) -> Ref;
    GetBasicBlockTerminator(block: Ref) -> Ref;
    BasicBlockAsValue(block: Ref) -> Ref;
    GetFirstInstruction(block: Ref) -> Ref;
    GetNextInstruction(instruction: Ref) -> Ref;

    GetInstructionParent(instruction: Ref) -> Ref;
    GetInstructionOpcode(instruction: Ref) -> c_int;
    InstructionEraseFromParent(instruction: Ref);
    InstructionRemoveFromParent(instruction: Ref);
    InstructionClone(instruction: Ref) -> Ref;
    GetICmpPredicate(instruction: Ref) -> c_int;
    GetFCmpPredicate(instruction: Ref) -> c_int;
    GetCalledValue(call: Ref) -> Ref;
    GetCalledFunctionType(call: Ref) -> Ref;
    GetNumArgOperands(call: Ref) -> c_uint;
    GetNumSuccessors(terminator: Ref) -> c_uint;
    GetSuccessor(terminator: Ref, index: c_uint) -> Ref;
    SetSuccessor(terminator: Ref, index: c_uint, block: Ref);
    GetSwitchCaseValue(switch: Ref, successor: c_uint) -> Ref;
    AddCase(switch: Ref, value: Ref, block: Ref);
    CountIncoming(phi: Ref) -> c_uint;
    GetIncomingValue(phi: Ref, index: c_uint) -> Ref;
    GetIncomingBlock(phi: Ref, index: c_uint) -> Ref;
    AddIncoming(phi: Ref, values: *const Ref, blocks: *const Ref, count: c_uint);
    GetAllocatedType(alloca: Ref) -> Ref;
    GetGEPSourceElementType(gep: Ref) -> Ref;
    GetNumIndices(instruction: Ref) -> c_uint;
    GetIndices(instruction: Ref) -> *const c_uint;
    GetNumMaskElements(shuffle: Ref) -> c_uint;
    GetMaskValue(shuffle: Ref, lane: c_uint) -> c_int;
    SetTailCall(call: Ref, tail: Bool);
    GetVolatile(access: Ref) -> Bool;
    SetVolatile(access: Ref, volatile: Bool);
    GetOrdering(access: Ref) -> c_int;
    SetOrdering(access: Ref, ordering: c_int);
    GetCmpXchgSuccessOrdering(exchange: Ref) -> c_int;
    GetCmpXchgFailureOrdering(exchange: Ref) -> c_int;
    GetAtomicRMWBinOp(access: Ref) -> c_int;
    GetSyncScopeID(context: Ref, name: Text, len: usize) -> c_uint;
    GetAtomicSyncScopeID(access: Ref) -> c_uint;
    SetAtomicSyncScopeID(access: Ref, scope: c_uint);
    GetIsDisjoint(instruction: Ref) -> Bool;
    GetNNeg(instruction: Ref) -> Bool;
    SetNNeg(instruction: Ref, on: Bool);
    SetNUW(instruction: Ref, on: Bool);
    GetNUW(instruction: Ref) -> Bool;
    SetNSW(instruction: Ref, on: Bool);
    SetExact(instruction: Ref, on: Bool);
    SetIsDisjoint(instruction: Ref, on: Bool);
    SetICmpSameSign(instruction: Ref, on: Bool);
    GEPGetNoWrapFlags(instruction: Ref) -> c_uint;
    GEPSetNoWrapFlags(instruction: Ref, flags: c_uint);
    CanValueUseFastMathFlags(instruction: Ref) -> Bool;
    GetFastMathFlags(instruction: Ref) -> c_uint;
    SetFastMathFlags(instruction: Ref, flags: c_uint);
    GetMDKindIDInContext(context: Ref, name: Text, len: c_uint) -> c_uint;
    GetMetadata(instruction: Ref, kind: c_uint) -> Ref;
    SetMetadata(instruction: Ref, kind: c_uint, node: Ref);
    MDNodeInContext2(context: Ref, operands: *const Ref, count: usize) -> Ref;
    MDStringInContext2(context: Ref, text: Text, len: usize) -> Ref;
    TemporaryMDNode(context: Ref, operands: *const Ref, count: usize) -> Ref;
    MetadataReplaceAllUsesWith(temporary: Ref, replacement: Ref);
    MetadataAsValue(context: Ref, metadata: Ref) -> Ref;
    ValueAsMetadata(value: Ref) -> Ref;
    GetMetadataKind(metadata: Ref) -> c_uint;
    GetMDNodeNumOperands(node: Ref) -> c_uint;
    GetMDNodeOperands(node: Ref, into: *mut Ref);
    GetMDString(value: Ref, len: *mut c_uint) -> Text;

    InstructionGetDebugLoc(instruction: Ref) -> Ref;
    DILocationGetLine(location: Ref) -> c_uint;
    DILocationGetColumn(location: Ref) -> c_uint;
    DILocationGetScope(location: Ref) -> Ref;
    DILocationGetInlinedAt(location: Ref) -> Ref;
    DIScopeGetFile(scope: Ref) -> Ref;
    DIFileGetDirectory(file: Ref, len: *mut c_uint) -> Text;
    DIFileGetFilename(file: Ref, len: *mut c_uint) -> Text;
    InstructionSetDebugLoc(instruction: Ref, location: Ref);
    GetSubprogram(function: Ref) -> Ref;
    SetSubprogram(function: Ref, subprogram: Ref);
    CreateDIBuilder(module: Ref) -> Ref;
    DIBuilderFinalize(builder: Ref);
    DisposeDIBuilder(builder: Ref);
    DIBuilderCreateFile(builder: Ref, name: Text, len: usize, folder: Text, folder_len: usize) -> Ref;
    DIBuilderCreateCompileUnit(
        builder: Ref, language: c_int, file: Ref, producer: Text, producer_len: usize, optimised: Bool,
        flags: Text, flags_len: usize, runtime: c_uint, split: Text, split_len: usize, kind: c_int,
        split_id: c_uint, split_inlining: Bool, for_profiling: Bool, sysroot: Text, sysroot_len: usize,
        sdk: Text, sdk_len: usize
    ) -> Ref;
    DIBuilderCreateSubroutineType(builder: Ref, file: Ref, types: *mut Ref, count: c_uint, flags: c_int) -> Ref;
    DIBuilderCreateFunction(
        builder: Ref, scope: Ref, name: Text, len: usize, symbol: Text, symbol_len: usize, file: Ref,
        line: c_uint, ty: Ref, local: Bool, definition: Bool, scope_line: c_uint, flags: c_int,
        optimised: Bool
    ) -> Ref;
    DIBuilderCreateLexicalBlockFile(builder: Ref, scope: Ref, file: Ref, discriminator: c_uint) -> Ref;
    DIBuilderCreateDebugLocation(context: Ref, line: c_uint, column: c_uint, scope: Ref, inlined_at: Ref) -> Ref;
    DISubprogramGetLine(subprogram: Ref) -> c_uint;

    CreateBuilderInContext(context: Ref) -> Ref;
    DisposeBuilder(builder: Ref);
    PositionBuilderBefore(builder: Ref, instruction: Ref);
    PositionBuilderAtEnd(builder: Ref, block: Ref);
    SetCurrentDebugLocation2(builder: Ref, location: Ref);
    InsertIntoBuilder(builder: Ref, instruction: Ref);
    BuildRetVoid(builder: Ref) -> Ref;
    BuildRet(builder: Ref, value: Ref) -> Ref;
    BuildBr(builder: Ref, to: Ref) -> Ref;
    BuildCondBr(builder: Ref, condition: Ref, then: Ref, otherwise: Ref) -> Ref;
    BuildSwitch(builder: Ref, value: Ref, otherwise: Ref, cases: c_uint) -> Ref;
    BuildUnreachable(builder: Ref) -> Ref;
    BuildBinOp(builder: Ref, opcode: c_int, left: Ref, right: Ref, name: Text) -> Ref;
    BuildCast(builder: Ref, opcode: c_int, value: Ref, ty: Ref, name: Text) -> Ref;
    BuildICmp(builder: Ref, predicate: c_int, left: Ref, right: Ref, name: Text) -> Ref;
    BuildFCmp(builder: Ref, predicate: c_int, left: Ref, right: Ref, name: Text) -> Ref;
    BuildSelect(builder: Ref, condition: Ref, then: Ref, otherwise: Ref, name: Text) -> Ref;
    BuildPhi(builder: Ref, ty: Ref, name: Text) -> Ref;
    BuildFNeg(builder: Ref, value: Ref, name: Text) -> Ref;
    BuildMemSet(builder: Ref, to: Ref, byte: Ref, length: Ref, align: c_uint) -> Ref;
    BuildMemCpy(builder: Ref, to: Ref, to_align: c_uint, from: Ref, from_align: c_uint, length: Ref) -> Ref;
    BuildMemMove(builder: Ref, to: Ref, to_align: c_uint, from: Ref, from_align: c_uint, length: Ref) -> Ref;
    BuildFreeze(builder: Ref, value: Ref, name: Text) -> Ref;
    BuildCall2(builder: Ref, ty: Ref, callee: Ref, arguments: *const Ref, count: c_uint, name: Text) -> Ref;
    BuildAlloca(builder: Ref, ty: Ref, name: Text) -> Ref;
    BuildLoad2(builder: Ref, ty: Ref, pointer: Ref, name: Text) -> Ref;
    BuildStore(builder: Ref, value: Ref, pointer: Ref) -> Ref;
    BuildGEP2(builder: Ref, ty: Ref, pointer: Ref, indices: *const Ref, count: c_uint, name: Text) -> Ref;
    BuildAtomicRMW(builder: Ref, op: c_int, pointer: Ref, value: Ref, ordering: c_int, single: Bool) -> Ref;
    BuildFence(builder: Ref, ordering: c_int, single: Bool, name: Text) -> Ref;
    BuildExtractValue(builder: Ref, aggregate: Ref, index: c_uint, name: Text) -> Ref;
    BuildInsertValue(builder: Ref, aggregate: Ref, value: Ref, index: c_uint, name: Text) -> Ref;
    BuildExtractElement(builder: Ref, vector: Ref, index: Ref, name: Text) -> Ref;
    BuildShuffleVector(builder: Ref, first: Ref, second: Ref, lanes: Ref, name: Text) -> Ref;
    BuildInsertElement(builder: Ref, vector: Ref, value: Ref, index: Ref, name: Text) -> Ref;
}

/// A library's major, minor and patch version, or else the name of the missing query function.
pub(super) fn version(library: &libloading::Library) -> Result<[u32; 3], &'static str> {
    const NAME: &str = "LLVMGetVersion";
    type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: the signature is that of `llvm-c`, and there are three places to write.
    unsafe {
        library.get::<GetVersion>(NAME).map_err(|_| NAME)?(&mut major, &mut minor, &mut patch);
    }
    Ok([major, minor, patch])
}

/// The bytes of a string that LLVM keeps.
///
/// # Safety
/// `text` is null or points to `len` bytes that live for `'a`.
pub(super) unsafe fn bytes<'a>(text: Text, len: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(text.cast(), len) } }
}

/// Takes a message that LLVM allocated.
///
/// # Safety
/// `text` is null or a message that is not used again.
pub(super) unsafe fn take_message(text: OwnedText) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: messages end in a nul, and the caller gives this one up.
    unsafe {
        let message = std::ffi::CStr::from_ptr(text).to_string_lossy().into_owned();
        DisposeMessage(text);
        message
    }
}

/// The items of one of LLVM's linked lists.
///
/// # Safety
/// `first` is null or an item of a list that `next` walks.
pub(super) unsafe fn list(first: Ref, next: unsafe fn(Ref) -> Ref) -> Vec<Ref> {
    let present = |item: Ref| (!item.is_null()).then_some(item);
    // SAFETY: each item comes from the list.
    std::iter::successors(present(first), |&item| present(unsafe { next(item) })).collect()
}
